#!/usr/bin/env bash
# For action.yml: installs the bot beside the job's environment, and gets the sandbox and history.
set -euo pipefail

# Only the names go on to the step that runs tests: a value may be a token.
"$BOT_PYTHON" -I -c 'import json, os; print("variables=", *json.loads(os.environ["JOB_ENV"]))' \
  >>"$GITHUB_OUTPUT"
unset JOB_ENV

bot="$RUNNER_TEMP/repair-bot"
if [ ! -x "$bot/bin/repair-bot" ]; then
  "$BOT_PYTHON" -I -m venv "$bot"
  "$bot/bin/python" -I -m pip install --quiet --disable-pip-version-check \
    --constraint "$GITHUB_ACTION_PATH/requirements.lock" "$GITHUB_ACTION_PATH"
fi

# Only a machine that is thrown away after the job is changed.
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ "$RUNNER_OS" = Linux ]; then
  if ! command -v bwrap >/dev/null; then
    { sudo -n apt-get update -qq && sudo -n apt-get install -qq --yes bubblewrap; } ||
      echo "::warning title=repair-bot::bubblewrap could not be installed: the sandbox is weaker."
  fi
  # Ubuntu 24.04 refuses bubblewrap its user namespace. Older kernels lack the setting.
  sudo -n sysctl -q -w kernel.apparmor_restrict_unprivileged_userns=0 2>/dev/null || true
fi

if [ "$(git rev-parse --is-shallow-repository 2>/dev/null)" = true ]; then
  GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags --unshallow origin "$(git rev-parse HEAD)" ||
    echo "::warning title=repair-bot::No history was fetched: give actions/checkout fetch-depth: 0."
fi
