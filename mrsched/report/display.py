"""What a figure or a table calls things, and the range that it keeps a metric's intervals in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from mrsched.errors import InputError
from mrsched.report.metrics import metric_of
from mrsched.report.units import label
from mrsched.results.columns import range_of

JOB_TITLES = {"response_s": "Response (s)", "slowdown": "Slowdown"}
_COLOURS = 8


@dataclass(frozen=True)
class Display:
    """`names` are by policy, swept key, swept value or metric. `limits` are the metric's range."""

    names: Mapping[Any, str] = field(default_factory=dict)
    limits: tuple[float, float] | None = None
    palette: Sequence[str] = ()  # the policies, in the order in which they take colours

    def __post_init__(self) -> None:
        if self.limits is not None and not (
            len(self.limits) == 2 and self.limits[0] < self.limits[1]
        ):
            raise InputError(f"limits: give the least and the greatest value, not {self.limits!r}")

    def coloured(self, everyone: Iterable[str], shown: Iterable[str]) -> "Display":
        """Return a copy in which a policy's colour is the same whichever others are shown.

        That holds while there are colours for all.
        """
        policies = list(dict.fromkeys(everyone))
        palette = policies if len(policies) <= _COLOURS else list(dict.fromkeys(shown))
        return Display(self.names, self.limits, palette)

    def place(self, policy: str) -> int:
        return self.palette.index(policy)

    def name(self, thing: Any) -> str:
        text = label(thing)
        return next((str(name) for key, name in self.names.items() if label(key) == text), text)

    def policies(self, policies: Iterable[str]) -> dict[str, str]:
        """Return each policy's name. No two may have the same."""
        by_name: dict[str, str] = {}
        for policy in policies:
            if (other := by_name.setdefault(name := self.name(policy), policy)) != policy:
                raise InputError(f"names: {other!r} and {policy!r} would both be called {name!r}")
        return {policy: name for name, policy in by_name.items()}

    def title(self, metric: str) -> str:
        """Return a metric's name, as it begins a sentence."""
        if metric in self.names:
            return self.name(metric)
        title = JOB_TITLES.get(metric) or metric_of(metric).title
        return title if title == metric or title[1].isdigit() else title[0].upper() + title[1:]

    def point(self, labels: Mapping[str, Any]) -> list[str]:
        """Return a point's settings, each as `cluster.nodes=10` or, with a name, `Nodes: 10`."""
        return [
            f"{self.name(key)}{': ' if key in self.names else '='}{self.name(value)}"
            for key, value in labels.items()
            if pd.notna(value)
        ]

    def limits_of(self, metric: str) -> tuple[float, float]:
        return self.limits or range_of(metric)
