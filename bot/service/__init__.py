"""What the forge worker does: takes tickets in, groups them, publishes and keeps up."""
