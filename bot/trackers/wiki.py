"""Jira's wiki markup, which its API of version 2 takes and gives in place of Markdown."""

import re
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from bot.markdown import fit

_MARKUP = re.compile(r"[{}\[\]*_+^~|!?#(-]")
_BLOCK_START = re.compile(r"^(h\d|bq)(?=\. )")
_CODE = re.compile(r"\{(code|noformat)(?::[^{}\n]*)?\}(.*?)\{\1\}", re.DOTALL)
_MONOSPACE = re.compile(r"\{\{(?:\{\})?(.{1,1000}?)(?:\{\})?\}\}")
_ESCAPE = re.compile(r"\\(?=[{}\[\]*_+!|-])")
_FORMS = {
    "paragraph": "{}\n\n",
    "blockquote": "{{quote}}\n{}{{quote}}\n\n",
    "table": "{}\n",
    "th": "||{} ",
    "td": "|{} ",
    "strong": "*{}*",
    "em": "_{}_",
    "softbreak": " ",
    "hardbreak": "\n",
    "hr": "----\n\n",
}


def to_wiki(markdown: str, limit: int) -> str:
    """At most `limit` characters. What is text in the Markdown stays text."""
    parser, room = MarkdownIt().enable("table"), limit
    while True:
        wiki = _written(SyntaxTreeNode(parser.parse(fit(markdown, room)))).strip()
        # Jira counts as Java does: an emoji is two.
        if (size := len(wiki.encode("utf-16-le")) // 2) <= limit:
            return wiki
        room = room * limit // size - 100


def from_wiki(wiki: str) -> str:
    """Enough of Markdown for a ticket's tests and log to be found."""
    parts = _CODE.split(wiki)
    prose = (_ESCAPE.sub("", _MONOSPACE.sub(r"`\1`", part)) for part in parts[::3])
    blocks = (f"\n```\n{code.strip(chr(10))}\n```\n" for code in parts[2::3])
    return "".join(part + next(blocks, "") for part in prose)


def _written(node: SyntaxTreeNode, bullets: str = "") -> str:
    bullets += {"bullet_list": "*", "ordered_list": "#"}.get(node.type, "")
    inner = "".join(_written(child, bullets) for child in node.children)
    match node.type:
        case "text":
            return _escaped(node.content)
        case "code_inline":
            return f"{{{{{_escaped(node.content.strip())}}}}}"
        case "fence" | "code_block":
            code = re.sub(r"(?i)\{(?=noformat)", "{\u200b", node.content)
            return f"{{noformat}}\n{code}{{noformat}}\n\n"
        case "html_block":
            # Jira folds nothing, so only the caption of a `<details>` is left.
            return f"{_escaped(re.sub(r'<[^>]*>', '', node.content).strip())}\n\n".lstrip()
        case "heading":
            return f"{node.tag}. {inner}\n\n"
        case "link":
            return f"[{inner}|{quote(str(node.attrs['href']), safe='/:?=&#%+,;~')}]"
        case "paragraph" if bullets:
            return f"{inner}\n"
        case "list_item":
            return f"{bullets} {inner}"
        case "bullet_list" | "ordered_list" if len(bullets) == 1:
            return f"{inner}\n"
        case "tr":
            return f"{inner}{'||' if node.children[0].type == 'th' else '|'}\n"
    return _FORMS.get(node.type, "{}").format(inner)


def _escaped(text: str) -> str:
    # Two backslashes are a line break, so one is written as an entity.
    text = _MARKUP.sub(r"\\\g<0>", text.replace("\\", "\0")).replace("\0", "&#92;")
    return _BLOCK_START.sub("\\1\u200b", text)
