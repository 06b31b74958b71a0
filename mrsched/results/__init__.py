"""Turns records into tables, metrics and statistics, and keeps them in result folders."""
