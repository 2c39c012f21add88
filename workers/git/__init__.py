"""The one place that runs git."""

from workers.git.repository import Change, GitError, Repository, TreeEntry, changes_of

__all__ = ["Change", "GitError", "Repository", "TreeEntry", "changes_of"]
