"""`serve --all`: the service's four processes, as children of one."""
