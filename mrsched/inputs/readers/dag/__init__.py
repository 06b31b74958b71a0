"""Readers of workflows and of traces of DAG jobs."""

from mrsched.inputs.readers.base import Reader
from mrsched.inputs.readers.dag.alibaba import AlibabaBatchReader
from mrsched.inputs.readers.dag.dax import DaxReader
from mrsched.inputs.readers.dag.wfcommons import WfCommonsReader

READERS: tuple[type[Reader], ...] = (WfCommonsReader, DaxReader, AlibabaBatchReader)
