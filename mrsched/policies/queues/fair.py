"""Fair sharing (Zaharia et al., 2009) and dominant-resource fairness (Ghodsi et al., 2011)."""

from mrsched.policies.queues.order import QueueOrder


class Fair(QueueOrder):
    """Fewest devices for its weight first. With queues, those below their min share lead."""

    leaf_order = "fair"
