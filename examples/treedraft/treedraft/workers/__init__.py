"""One worker for each way to draft."""
