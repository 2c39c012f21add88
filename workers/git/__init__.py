"""The one place that runs git."""

from workers.git.repository import Change, Entry, GitError, Repository, changes_of

__all__ = ["Change", "Entry", "GitError", "Repository", "changes_of"]
