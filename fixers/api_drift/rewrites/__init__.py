"""Rewrites that a template cannot express. Each module has `rewrite(patch, rule)`."""
