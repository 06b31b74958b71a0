"""What runs the attempts: the simulator, or Spark."""

from typing import TYPE_CHECKING

from mrsched.inputs.loading import resolve

if TYPE_CHECKING:
    from mrsched.backends.platform import Platform

# By a scenario's `backend`. Each is imported on first use.
PLATFORMS = {
    "sim": "mrsched.backends.platform:SimulatorPlatform",
    "spark": "mrsched.backends.spark.platform:SparkPlatform",
}


def platform_class(backend: str) -> "type[Platform]":
    """Return the platform that provides the backend of this name."""
    kind: type[Platform] = resolve(PLATFORMS[backend])
    return kind
