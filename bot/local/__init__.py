"""Work on the checkout and at the terminal of the person who runs a command."""
