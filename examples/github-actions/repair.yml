# A test workflow with the bot as its last step. Replace OWNER and COMMIT, and in the repository's
# settings allow GitHub Actions to create pull requests.
name: CI

on:
  push:
    branches: [main]
  pull_request:

# Unmerged code runs only in a job whose token cannot write.
permissions:
  contents: read

jobs:
  pull-request:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps: &steps
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install --editable . pytest
      - id: tests
        run: python -m pytest
      - uses: OWNER/repair-bot@COMMIT
        if: failure() && steps.tests.outcome == 'failure'

  merged:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps: *steps
