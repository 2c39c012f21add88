"""The small patches that are worth a trial, given a text before and after the culprit."""

import pytest

from fixers.revert.details.tree import details
from fixers.source import SourceFile


def patches(path, old, new):
    found = details(*(SourceFile(path, f"{text}\n".encode()) for text in (old, new)))
    return [new[: one.start] + one.text + new[one.end :] for one in found if not one.is_support]


@pytest.mark.parametrize(
    ("path", "old", "new", "wanted"),
    [
        ("a.json", '{"a": 1, "b": true}', '{"a": 2, "c": null}', '{"a": 2, "b": true, "c": null}'),
        ("a.toml", 'l = ["p", "q"]', 'l = ["p", "r"]', 'l = ["p", "q", "r"]'),
        ("a.yaml", "l:\n  - p\n  - q", "l:\n  - p\n  - r", "l:\n  - p\n  - q\n  - r"),
        ("a.j2", "{{ a | title }} {{ b }}", "{{ a | e }} {{ c }}", "{{ a | title | e }} {{ c }}"),
        ("a.py", 'f"{n:.2f}"', 'f"{n:,}"', 'f"{n:,.2f}"'),
        ("a.py", 'f"{a.title()}!"', 'f"{clean(a)}!"', 'f"{clean(a).title()}!"'),
        ("a.py", '"{}{}".format(a.lower(), b)', 'f"{a} {b}"', 'f"{a.lower()} {b}"'),
        ("a.py", "not f(a)", "f(a, b)", "not f(a, b)"),
        ("a.py", "s[1:n]", "t(s)[:n]", "t(s)[1:n]"),
        ("a.py", "p * tax", "p - off", "(p - off) * tax"),
        ("a.py", "isinstance(a, int)", "isinstance(a, Money)", "isinstance(a, (int, Money))"),
        ("a.py", "f(frozen=True)", "f(slots=True)", "f(frozen=True, slots=True)"),
        ("a.py", "@a\ndef f(): ...", "@b\ndef f(): ...", "@a\n@b\ndef f(): ..."),
        ("a.py", "[\n  a,\n  b,\n]", "[\n  a,\n  c,\n]", "[\n  a,\n  b,\n  c,\n]"),
        (
            "a.py",
            "def f(rows):\n  out = []\n  for r in rows:\n    out.append(r.strip())\n  return out",
            "def f(rows):\n  return [r for r in rows if r]",
            "def f(rows):\n  return [r.strip() for r in rows if r]",
        ),
    ],
)
def test_old_and_new_are_combined(path, old, new, wanted):
    assert wanted in patches(path, old, new)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.yaml", "timeout: 1.5", "timeout: 2.7"),
        ("a.py", "x[:10]", "x[:20]"),
        ("a.py", "x or 5", "x or 10"),
        ("a.py", "x > 5", "x > limit"),
        ("a.py", '"Total due"', '"Amount owed"'),
        ("a.py", "raise ValueError(why)", "raise KeyError(why)"),
        ("a.py", "OLD = 5", "NEW = 5"),
        ("a.py", "def f(old=1): ...", "def f(new=1): ..."),
    ],
)
def test_a_thing_that_was_only_edited_is_not_kept_twice(path, old, new):
    assert set(patches(path, old, new)) == {old}
