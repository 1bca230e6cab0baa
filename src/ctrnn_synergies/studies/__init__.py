"""Whole runs, sweeps and comparisons, on any task. Nothing here knows of the command line."""
