"""Generators of MapReduce workloads, as `module:class`."""

GENERATORS: dict[str, str] = {
    "campus-card": "mrsched.inputs.generators.mapreduce.campus:CampusJobs",
    "files": "mrsched.inputs.generators.mapreduce.files:FileJobs",
    "functions": "mrsched.inputs.generators.mapreduce.functions:FunctionJobs",
    "poisson": "mrsched.inputs.generators.mapreduce.poisson:PoissonJobs",
}
