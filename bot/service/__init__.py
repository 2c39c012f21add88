"""What the forge worker's features share: events, served repositories, requests and child jobs."""
