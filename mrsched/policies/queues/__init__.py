"""Schedulers that share a cluster between queues: Fair, Capacity, Spark and Quincy."""
