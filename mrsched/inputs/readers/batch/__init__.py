"""Readers of batch systems' logs."""

from mrsched.inputs.readers.base import Reader
from mrsched.inputs.readers.batch.sacct import SacctReader
from mrsched.inputs.readers.batch.swf import SwfReader

READERS: tuple[type[Reader], ...] = (SwfReader, SacctReader)
