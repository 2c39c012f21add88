"""Lists, checks, retests and adds waivers."""
