"""`/bot` commands: a comment is read, pinned to a commit and made a job, which is answered."""
