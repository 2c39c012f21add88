"""Puts the forge worker together from the features, and finds the events that webhooks missed."""
