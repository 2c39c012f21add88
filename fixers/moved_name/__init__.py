"""Names that Python or a library moved or removed."""
