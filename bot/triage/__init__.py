"""Groups the failures of a CI run by cause, from its reports alone."""
