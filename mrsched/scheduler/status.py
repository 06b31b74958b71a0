"""The states of a task."""

WAITING, ASSIGNED, RUNNING, DONE = range(4)
