"""The parts that the built-in policies are made from. docs/reference/toolkit.md describes them."""

from mrsched.inputs.settings import Count, NonNegative, Positive, Share
from mrsched.model.carbon import HOUR_S
from mrsched.model.cluster import MB
from mrsched.model.queues import Queue
from mrsched.policies.parts.array_file import read_arrays
from mrsched.policies.parts.device_list import DeviceList, DevicePolicy
from mrsched.policies.parts.fitting import could_run
from mrsched.policies.parts.gang import Gang
from mrsched.policies.parts.gang_order import GangOrder
from mrsched.policies.parts.job_shapes import is_mapreduce
from mrsched.policies.parts.locality_clock import LocalityClock
from mrsched.policies.parts.nearest import serve_nearest
from mrsched.policies.parts.offer_rule import OfferRule
from mrsched.policies.parts.offers import OfferPlacement
from mrsched.policies.parts.packing import find_devices
from mrsched.policies.parts.plan import Plan, TimeSlot
from mrsched.policies.parts.planner import Planner
from mrsched.policies.parts.ranks import downward_ranks, upward_ranks
from mrsched.policies.parts.rounds import RoundOrder
from mrsched.scheduler.job_dict import JobDict
from mrsched.scheduler.job_index import key_only
from mrsched.scheduler.policy import Packing

__all__ = [
    "HOUR_S", "MB", "Count", "DeviceList", "DevicePolicy", "Gang", "GangOrder", "JobDict",
    "LocalityClock", "NonNegative", "OfferPlacement", "OfferRule", "Packing", "Plan", "Planner",
    "Positive", "Queue", "RoundOrder", "Share", "TimeSlot", "could_run", "downward_ranks",
    "find_devices", "is_mapreduce", "key_only", "read_arrays", "serve_nearest", "upward_ranks",
]  # fmt: skip
