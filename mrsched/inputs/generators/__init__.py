"""Seeded synthetic workloads, by the name that a scenario gives as `generator`."""

from mrsched.inputs.generators import dag, gpu, mapreduce

GENERATORS: dict[str, str] = mapreduce.GENERATORS | dag.GENERATORS | gpu.GENERATORS
