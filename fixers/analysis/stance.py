"""Tells whether a remark asks to remove a check. That only starts a proof, which alone decides."""

import re
from typing import Literal

from fixers.problem import Remark

Stance = Literal["remove", "keep"] | None

_MOST_TEXT = 20_000
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_QUOTATION = re.compile(r'^[ \t]*>.*|"[^"\n]*"|\u201c[^\u201d\n]*\u201d', re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n\s*\n")
_CLAUSE_END = re.compile(r"[,;:()\u2014]|\s-+\s|\b(?:and|but|so|because|since|though)\b")

_NEEDLESS = (
    r"redundan|dead\b|unreachable|duplicat|remov|drop|delet|unnecessar|unneeded|superfluous|"
    r"pointless|useless|needless|obsolete|vacuous|tautolog|subsume|can go|get rid|no-op|"
    r"left ?over|no need"
)
_THE_CHECK = (
    r"(?=\W*$| (?:it|this|that|the (?:\w+ )?(?:check|assert\w*|guard))\b"
    r"(?! (?:out|simple|clean|short|readable|tidy|in mind)\b))"
)
_NEEDED = rf"needed\b|needs?\b{_THE_CHECK}|necessary|essential"
_KEEP = rf"(?:keep|keeping|leave|retain|stays?)\b{_THE_CHECK}|be kept|disagree"
_CUE = re.compile(rf"\b(?:(?P<needless>{_NEEDLESS})|(?P<needed>{_NEEDED})|(?P<keep>{_KEEP}))")
# A negation reaches over small words only: in "never true, making it redundant" it does not.
_NEGATED = re.compile(
    r"(?:\b(?:not|no|never|cannot|dont)|n't)(?: (?:think|believe|sure|want|need|reason|to|be|is|"
    r"it|it's|this|that|the|a|check|we|you|should|can|really|actually|ever|longer|have|at|all))* $"
)
_DOUBTS_KEEPING = re.compile(r"\b(?:why|worth|reason|point|need|have to)\b")
# Reasons that reviewers give for a removal, in words that also serve much else.
_HINT = re.compile(
    r"already|implie[sd]|\bnever\b|\balways\b|\bcan(not|'t)\b|no longer|repeat|twice|covered|"
    r"impossible|guarantee|\bsame\b|\bagain\b"
)
_SOMETHING_ELSE = re.compile(r"\b(?:others?|first|earlier|above|previous|outer|rest|comment)\b")


def asks_for_removal(remark: Remark) -> bool:
    """The writer's own words come before any that they quote."""
    text = _CODE.sub(" ", remark.text[:_MOST_TEXT]).lower().replace("\u2019", "'")
    quoted = re.sub(r'[>"\u201c\u201d]', " ", "\n".join(_QUOTATION.findall(text)))
    return (_stance(_QUOTATION.sub(" ", text)) or _stance(quoted)) == "remove"


def _stance(text: str) -> Stance:
    said = [
        (_meaning(cue, is_question=sentence.rstrip().endswith("?")), clause)
        for sentence in _SENTENCE_END.split(text)
        for clause in _CLAUSE_END.split(" ".join(sentence.split()))
        for cue in _CUE.finditer(clause)
    ]
    keeps = [clause for meaning, clause in said if meaning == "keep"]
    if len(keeps) < len(said):
        return "remove" if all(map(_SOMETHING_ELSE.search, keeps)) else "keep"
    return "keep" if keeps else "remove" if _HINT.search(text) else None


def _meaning(cue: re.Match[str], is_question: bool) -> Stance:
    before = cue.string[: cue.start()]
    is_negated = bool(_NEGATED.search(before[-100:]))
    if cue["needless"]:
        # "Isn't this redundant?" says that it is, and "Why was this removed?" asks for no removal.
        objects = is_question and "why" in before.split() and not is_negated
        return "keep" if objects or (is_negated and not is_question) else "remove"
    if cue["needed"]:
        return "remove" if is_negated != is_question else "keep"
    if is_question:
        return "remove" if _DOUBTS_KEEPING.search(before) and not is_negated else "keep"
    return "remove" if is_negated else "keep"
