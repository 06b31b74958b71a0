"""Generators of GPU workloads, as `module:class`."""

GENERATORS: dict[str, str] = {"green": "mrsched.inputs.generators.gpu.green:GreenJobs"}
