"""Code that runs in the repository's interpreter."""
