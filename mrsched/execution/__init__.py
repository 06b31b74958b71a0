"""Does one run, a sweep of runs with its cache, or a replay."""
