"""`/bot run`, and the commands that stop or replace a run: kill, skip and reuse-pipeline."""
