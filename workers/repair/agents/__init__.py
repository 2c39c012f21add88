"""Has a language model or the operator's agent write the patch, with one set of tools."""
