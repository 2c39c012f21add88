"""Runs in the repository's interpreter: Python 3.9 or later, pytest and the standard library.

It is copied into each job's scratch folder as `_repair_bot_guest`, so its imports are relative.
"""

TRIAL_VARIABLE = "_REPAIR_BOT_TRIAL"
"""Names the folder that holds a run's JSON input and its records."""
