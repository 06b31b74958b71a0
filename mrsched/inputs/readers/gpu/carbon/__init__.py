"""Carbon intensity: Electricity Maps, UK National Grid ESO, and plain tables of time and value."""

from mrsched.inputs.readers.gpu.carbon.reader import CarbonReader
from mrsched.inputs.readers.gpu.carbon.series import iso_time

__all__ = ["CarbonReader", "iso_time"]
