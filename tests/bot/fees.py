"""A tiny library whose fee a commit raises, so that a test goes red."""

TEST = "test_fees.py::test_due"
SETTINGS = """
[runner]
env = { PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }

[repair]
max_repeats = 3
fixers = ["revert", "expectation"]
"""
ALLOWED = "[pull_request]\nupdate_expectations = true\n"
FILES = {
    ".repair-bot.toml": SETTINGS,
    "fees.py": "def due(price):\n    return price + 5\n",
    "test_fees.py": "import fees\n\n\ndef test_due():\n    assert fees.due(10) == 15\n",
}
RAISED = {"fees.py": "def due(price):\n    return price + 7\n"}
"""Nothing shows whether this was meant."""
TESTED = RAISED | {"test_new.py": "import fees\n\n\ndef test_new():\n    assert fees.due(0) == 7\n"}
"""Its own test shows that this was meant."""
