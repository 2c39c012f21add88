from pathlib import Path

import pytest

from fixers import errors, source
from tests.contracts import python_names
from tests.contracts.surface import breaks, names_in, surface

RECORD = set((Path(__file__).with_name("release") / "surface.txt").read_text().splitlines())


def test_all_that_was_released_is_still_there():
    broken = breaks(RECORD, surface(names_in(RECORD)))
    assert not broken, "\n".join(["Keep the old spelling too (docs/public-interface.md):", *broken])


def breaks_of(name):
    record = {fact for fact in RECORD if fact.startswith(f"python {name}")}
    return breaks(record, set(python_names.facts([name])))


def test_a_name_that_goes_is_named(monkeypatch):
    monkeypatch.delattr(errors, "BadInput")
    assert "gone: python fixers.errors:BadInput" in breaks_of("fixers.errors:BadInput")


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda path, strict=False: True, None),
        (lambda path="": True, None),
        (lambda path, strict: True, "new: {}(strict) is required"),
        (lambda name: True, "gone: {}(path) by keyword"),
        (lambda *, path: True, "gone: {}(path) at position 1"),
    ],
)
def test_a_signature_may_change_only_so_that_old_calls_work(function, said, monkeypatch):
    monkeypatch.setattr(source, "is_test_path", function)
    found = breaks_of(name := "fixers.source:is_test_path")
    assert said.format(f"python {name}") in found if said else found == []
