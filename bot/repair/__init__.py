"""The repair feature: from a ticket to a local branch or a pull request."""
