"""The gate: it judges anyone's patch, from its text and from what runs show."""
