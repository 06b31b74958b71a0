"""Readers of workloads, traces and other input files."""
