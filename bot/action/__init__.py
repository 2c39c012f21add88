"""The steps of `action.yml`: a repair in the GitHub Actions job that has just failed."""
