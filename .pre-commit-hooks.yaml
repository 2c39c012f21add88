- id: repair-bot-verify
  name: repair-bot verify
  description: Judge the staged changes by running the tests on a copy.
  # pre-commit activates the hook's own environment, which has neither pytest nor your packages.
  entry: env -u VIRTUAL_ENV repair-bot verify --staged --allow-empty
  language: python
  types: [python]
  pass_filenames: false
  require_serial: true
  # Doubts do not stop a commit, so without this nobody would see them.
  verbose: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"
