"""Records the tensors that a test computes, and finds the first that differs between two runs."""
