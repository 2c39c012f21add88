"""Joins proposals."""

from fixers.proposal import Proposal


def joined(parts: list[Proposal]) -> Proposal:
    """Several proposals as one, for a failure that stays until all of them are made."""
    first = parts[0]
    return first.model_copy(
        update={
            "root_cause": " ".join(part.root_cause for part in parts),
            "fix": " ".join(part.fix for part in parts),
            "edits": tuple(edit for part in parts for edit in part.edits),
            "doubts": tuple(doubt for part in parts for doubt in part.doubts),
            "notes": tuple(note for part in parts for note in part.notes),
        }
    )
