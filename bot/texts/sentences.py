"""Leaves out of a text the sentences that it has said already."""

import re

# A full stop inside backticks ends no sentence.
_SENTENCE = re.compile(r"(?:`[^`]*`|.)+?(?:[.!?](?=\s)|\Z)\s*", re.DOTALL)


class SaidSentences:
    """One for each text. The steps of a patch often explain themselves in the same words."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def once(self, text: str) -> str:
        new = []
        for sentence in _SENTENCE.findall(text):
            if sentence.strip() not in self._said:
                self._said.add(sentence.strip())
                new.append(sentence)
        return "".join(new).strip()
