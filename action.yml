name: repair-bot
description: After a failed pytest step, repair the tests in the job's own environment.

inputs:
  token:
    description: Pushes the branch and opens the pull request. Used only on the default branch.
    default: ${{ github.token }}
  working-directory:
    description: Where pytest ran.
    default: .
  junit:
    description: pytest's --junitxml file. By default, the failures are read from pytest's cache.
  python:
    description: The interpreter that ran pytest. By default the active one, .venv, or python3.
  pythonpath:
    description: Import roots in the repository, with spaces between them.
  suite:
    description: pytest arguments that select the wider suite.
  env:
    description: Variables that the tests need, as NAME or NAME=VALUE, with spaces between them.
  budget:
    description: The seconds allowed for a repair, and as many for a verdict.

outputs:
  outcome:
    description: The repair's outcome, such as fixed or no_fix.
    value: ${{ steps.publish.outputs.outcome || steps.repair.outputs.outcome }}
  verdict:
    description: On a pull request, the verdict on its changes.
    value: ${{ steps.repair.outputs.verdict }}
  pull-request:
    description: The URL of the pull request with the fix.
    value: ${{ steps.publish.outputs.pull-request }}

runs:
  using: composite
  steps:
    # The job's own Python may be too old for the bot, and must stay first on the path.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
        token: ""

    - id: install
      name: Install repair-bot
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BOT_PYTHON: ${{ steps.python.outputs.python-path }}
        JOB_ENV: ${{ toJSON(env) }}
      run: bash "$GITHUB_ACTION_PATH/scripts/install_action.sh"

    # The step that runs tests has no token. -I keeps the checkout off the bot's import path.
    - id: repair
      name: Repair
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GH_TOKEN: ""
        GITHUB_TOKEN: ""
        REPAIR_BOT_TOKEN: ""
        JOB_VARIABLES: ${{ steps.install.outputs.variables }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_PYTHONPATH: ${{ inputs.pythonpath }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_BUDGET: ${{ inputs.budget }}
      run: |
        "$RUNNER_TEMP/repair-bot/bin/python" -I -m bot action repair

    # The step with the token runs no test. Tests could forge an output, but not the event or ref.
    - id: publish
      name: Open the pull request
      if: >-
        steps.repair.outputs.offer && (
          github.event_name == 'schedule' ||
          (github.event_name == 'push' || github.event_name == 'workflow_dispatch') &&
          github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
        )
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_OFFER: ${{ steps.repair.outputs.offer }}
        REPAIR_BOT_TOKEN: ${{ inputs.token }}
        REPAIR_BOT_FORGE_URL: ${{ github.api_url }}
        REPAIR_BOT_FORGE_REPOSITORIES: ${{ github.repository }}
      run: |
        "$RUNNER_TEMP/repair-bot/bin/python" -I -m bot action publish
