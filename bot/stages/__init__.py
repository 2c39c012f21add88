"""The stages of CI: which tests run on which GPUs, before or after a merge."""
