"""The best schedule of a small workload, found by a constraint solver."""
