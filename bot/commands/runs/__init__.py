"""`run`, and the commands that stop one or stand in for one. Green means tested."""
