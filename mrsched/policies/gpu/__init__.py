"""Schedulers for GPU training clusters."""
