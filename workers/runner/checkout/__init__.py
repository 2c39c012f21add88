"""Gets the files of a commit, from a checkout or a mirror, into scratch trees."""
