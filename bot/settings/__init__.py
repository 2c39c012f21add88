"""The settings of a repository, and those of the service."""
