"""Scenario files: from what a user writes to the set-up of each run."""
