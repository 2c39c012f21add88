# Repairs a failed build of the default branch, with no server. Copy it to .github/workflows/.
#
# It expects:
# - a workflow named "CI" that uploads pytest's --junitxml report as junit.xml, in an artifact
#   named "junit", with `if: always()`;
# - a repository variable REPAIR_BOT_SOURCE: the wheel or git URL to install repair-bot from;
# - the setting "Allow GitHub Actions to create and approve pull requests".
name: Repair

on:
  workflow_run:
    workflows: [CI]
    types: [completed]

permissions:
  actions: read
  contents: write
  pull-requests: write

jobs:
  repair:
    # Only merged code runs beside the write token: a fork's branch can have the default's name.
    if: >-
      github.event.workflow_run.conclusion == 'failure' &&
      github.event.workflow_run.event != 'pull_request' &&
      github.event.workflow_run.head_repository.full_name == github.repository &&
      github.event.workflow_run.head_branch == github.event.repository.default_branch
    concurrency: repair
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      # The default branch's newest commit, with the history in which to find the culprit.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - uses: actions/download-artifact@v5
        with:
          name: junit
          path: ${{ runner.temp }}
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}

      - name: Install the project, as CI does
        run: python -m pip install --editable . pytest

      - name: Install repair-bot and its sandbox
        env:
          SOURCE: ${{ vars.REPAIR_BOT_SOURCE }}
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq --yes bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          python -m venv "$RUNNER_TEMP/bot"
          "$RUNNER_TEMP/bot/bin/pip" install --quiet "$SOURCE"

      - name: Repair
        env:
          REPAIR_BOT_TOKEN: ${{ github.token }}
          REPAIR_BOT_FORGE_URL: ${{ github.api_url }}
        run: |
          status=0
          "$RUNNER_TEMP/bot/bin/repair-bot" fix --ticket "$RUNNER_TEMP/junit.xml" \
            --python python --budget 900 --open-pr --json >"$RUNNER_TEMP/result.json" || status=$?
          # 1 is an honest "no fix", and the summary then shows the diagnosis.
          [ "$status" -le 1 ] || exit "$status"
          python -c 'import json, sys; print(json.load(sys.stdin)["body"])' \
            <"$RUNNER_TEMP/result.json" >>"$GITHUB_STEP_SUMMARY"
