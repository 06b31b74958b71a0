"""Readers of GPU job tables, model profiles and carbon intensity."""

from mrsched.inputs.readers.base import Reader
from mrsched.inputs.readers.gpu.carbon import CarbonReader
from mrsched.inputs.readers.gpu.jobs import JobTableReader
from mrsched.inputs.readers.gpu.placements import PlacementReader
from mrsched.inputs.readers.gpu.profiles import ProfileReader

READERS: tuple[type[Reader], ...] = (JobTableReader, ProfileReader, PlacementReader, CarbonReader)
