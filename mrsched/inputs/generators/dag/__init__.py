"""Generators of DAG jobs."""

GENERATORS: dict[str, str] = {"dag": "mrsched.inputs.generators.dag.jobs:DagJobs"}
