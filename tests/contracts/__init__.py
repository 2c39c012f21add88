"""What a release promised, held against the code of today. See docs/public-interface.md."""
