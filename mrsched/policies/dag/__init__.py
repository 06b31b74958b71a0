"""Schedulers of DAG jobs on heterogeneous devices."""
