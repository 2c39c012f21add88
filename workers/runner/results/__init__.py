"""Turns what the processes of a run recorded into results and failures."""
