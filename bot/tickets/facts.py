"""Finds a text's title, bug id, GPU type, commit and target branch."""

import re
from typing import NamedTuple

from workers.waivers.bugs import KEY_LOOKALIKES

_GAP = r"[\s*_`\"':=|#-]{1,12}"
_KEY = rf"(?!(?:{KEY_LOOKALIKES}|CVE|PCIE)-)[A-Z][A-Z_]{{1,15}}-\d{{1,9}}(?![\w-])"
_URL = r"https?://(?:[\w.:-]{1,100}/){0,8}?"
_BUG_LINK = rf"(?P<url>{_URL}(?:\w{{0,20}}bugs?/|show_bug\.cgi\?id=)(?P<id>\d{{1,12}}))\b"
_ISSUE_LINK = rf"(?P<url>{_URL}(?:issues|browse)/(?P<id>\d{{1,12}}|{_KEY}))\b"
_NAMED_BUG = rf"\b(?!debug)\w{{0,12}}bugs?(?:[ _]?id)?(?:/|{_GAP})(?P<id>\d{{3,12}})\b"
_LINE_START = r"^[\s*_|#>\[-]{0,12}"
_ID = rf"(?: id)?{_GAP}(?P<id>\d{{1,12}}\b(?![.-]\d)|{_KEY})"
_SET_APART = r"(?![ \t]+\w)"
_FLAGS = re.IGNORECASE | re.MULTILINE
_BUG_LINE = re.compile(rf"{_LINE_START}(?:bug|issue|ticket|jira){_ID}{_SET_APART}", _FLAGS)
# pytest prints a function's arguments as `key = 5`.
_LABELLED_ID = re.compile(
    rf"{_LINE_START}(?:bug|issue|ticket|jira|(?:id|key)(?! += )){_ID}", _FLAGS
)
_NUMBERED = re.compile(
    rf"{_LINE_START}(?:bug|issue|ticket) #?(?P<id>\d{{1,12}})\b(?![.-]\d)", _FLAGS
)
_CITATIONS = [re.compile(form, _FLAGS) for form in (_BUG_LINK, _NAMED_BUG)]
# Further down, such a link or key is as likely to name some other ticket.
_TAGS = [
    re.compile(_ISSUE_LINK),
    re.compile(rf"(?<![\w-])(?P<id>{_KEY})(?=[:\])])"),
    re.compile(r"^\W{0,8}#(?P<id>\d{1,12})\b"),
]
_BARE_KEY = re.compile(rf"(?<![\w-])(?P<id>{_KEY})")
_IDS_IN_TITLE = [_LABELLED_ID, *_CITATIONS, *_TAGS, _BARE_KEY]
_LINKS = [re.compile(form, _FLAGS) for form in (_BUG_LINK, _ISSUE_LINK)]

_GPU_MODEL = (
    r"G[BH][23]00|[AHV]100|[AH]800|H200?|H20|B[123]00|L40S?|A10G?|A[34]0|[LT]4"
    r"|RTX[ _-]?(?:PRO[ _-]?)?A?\d{4}|sm_?\d{2,3}"
)
_GPU = re.compile(rf"(?:(?<![^\W_]|[#/])|(?<=\dx))({_GPU_MODEL})(?![^\W_x]|\.\w)", re.IGNORECASE)
_GPU_LABEL = re.compile(
    rf"\b(?:gpu|device|platform|hardware)s?(?:[ _]type)?{_GAP}(.{{1,60}})", _FLAGS
)
_NOT_ABOUT_THE_GPU = re.compile(
    r"\b(?:pass(?:es|ed|ing)?|works|fine|green|not) on\b(?:(?!\bbut\b)[^,.;\n]){0,60}"
    r"|::\S{1,1000}|(?:Error|Exception): .{0,2000}",
    re.IGNORECASE,
)
_COMMIT = re.compile(
    rf"(?:\b(?:git_)?(?:commit|revision|rev|sha|head is now at|at|on)(?: id| hash| sha)?{_GAP}"
    r"|/commit/|@ ?)([0-9a-f]{7,40})(?![\w-])",
    re.IGNORECASE,
)
_BRANCH = re.compile(
    r"^[\s*_|>-]{0,12}(?:target|base|(?:target |base )?branch)[*_]{0,2} ?[:=|][ *_`\"']{0,8}"
    r"(\w[\w./-]{0,200}(?<![.]))[ *`\"'|.]{0,8}$",
    _FLAGS,
)
_TITLE_LABEL = re.compile(r"^[#* ]{0,8}(?:subject|title|summary|synopsis)\W{0,2}:\**(.+)", _FLAGS)


class Bug(NamedTuple):
    id: str | None = None
    url: str | None = None


def title_in(text: str) -> str:
    """A labelled title near the top, or else the first line with words."""
    lines = [line for line in text[:4000].split("\n") if re.search(r"[^\W_]", line)]
    labelled = _TITLE_LABEL.search("\n".join(lines[:8]))
    first = labelled[1] if labelled else next((x for x in lines if not x.startswith("```")), "")
    return " ".join(re.sub(r"^\s*#+ ", "", first).strip("=* \t").split())[:300]


def starts_with_a_title(text: str) -> bool:
    """People mark a title, set it apart or put a bug's id in it. A log's first line runs on."""
    first, _, rest = text[:4000].partition("\n")
    is_set_apart = not rest.partition("\n")[0].strip("=- ") or rest.startswith("```")
    return bool(
        _TITLE_LABEL.search("\n".join(text[:4000].split("\n")[:8]))
        or re.match(r"#+ ", first)
        or (is_set_apart and not first.startswith("=="))
        or any(pattern.search(first) for pattern in _IDS_IN_TITLE)
    )


def bug_in(title: str, text: str) -> Bug:
    """What is called a bug goes before what only looks like a key, as `AES-256` does."""
    from_surest = (
        (title, [_BUG_LINE, _NUMBERED, _CITATIONS[0]]),
        (text, [_BUG_LINE]),
        (title, [*_CITATIONS, *_TAGS]),
        (text, [_NUMBERED, *_CITATIONS]),
        (title, [_LABELLED_ID, _BARE_KEY]),
        (text, [_LABELLED_ID]),
    )
    for place, patterns in from_surest:
        for pattern in patterns:
            if match := pattern.search(place):
                links = (link for form in _LINKS for link in form.finditer(f"{title}\n{text}"))
                url = next((link["url"] for link in links if link["id"] == match["id"]), None)
                return Bug(match["id"].upper(), url)
    return Bug()


def gpu_in(text: str) -> str | None:
    """The GPU under a label, or else the first one on which the text does not say it works."""
    text = _NOT_ABOUT_THE_GPU.sub("", text)
    for place in (*_GPU_LABEL.findall(text), text):
        if match := _GPU.search(place):
            name: str = match[1]
            return name.lower().replace("_", "") if name[0] in "sS" else name.upper()
    return None


def commit_in(text: str) -> str | None:
    for match in _COMMIT.finditer(text):
        # All digits or all letters is more likely a date or a word, unless it is called a commit.
        if "commit" in match[0].lower() or not (match[1].isdecimal() or match[1].isalpha()):
            return match[1].lower()
    return None


def branch_in(text: str) -> str | None:
    match = _BRANCH.search(text)
    return match[1] if match else None
