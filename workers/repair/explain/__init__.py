"""Says where a failure most likely comes from, with or without a patch."""
