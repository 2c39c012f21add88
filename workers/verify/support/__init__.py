"""The kinds of positive evidence, one to a file. A patch needs one to be `sufficient`."""
