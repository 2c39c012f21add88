"""What a changed check admits that it used to reject, and whether the code handles that."""
