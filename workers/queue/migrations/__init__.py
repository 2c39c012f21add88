"""The schema's history, which a store replays when it is opened."""
