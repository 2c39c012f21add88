"""What the two fixers for drift in Python and its libraries share: rules, uses and edits."""
