"""Makes the ticket's failure happen, or says why it does not."""
