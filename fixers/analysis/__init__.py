"""Analysis of source and failures that fixers and the gate share."""
