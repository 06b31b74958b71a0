"""A policy inside Spark's own scheduler, for applications that know nothing of mrsched."""
