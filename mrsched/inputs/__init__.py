"""Turns users' files and settings into the set-up of a run."""
