"""The edits by which code follows a rename, a move or a new signature, one kind to a file."""
