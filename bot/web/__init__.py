"""The web process: webhooks, the API, health and metrics. It holds no write token."""
