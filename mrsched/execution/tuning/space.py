"""The settings to search, the values that each may take, and the policy that a choice names."""

import inspect
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from mrsched.errors import InputError, suggest
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.inputs.settings import parameters, parse_arguments
from mrsched.policies.catalog import Half, halves_of
from mrsched.report.units import label

_LOG_RATIO = 100  # a range whose ends are this far apart is searched evenly in the logarithm
_NEAR_END = 0.03  # as a share of the range
_DIGITS = 3  # of a number that is tried, so that the policy's name stays readable

Values = tuple[float, float] | Sequence[Any]  # a pair is a range, and a list holds the choices


def _open(half: Half) -> list[str]:
    """Return the settings that the policy's name leaves open."""
    return [name for name in parameters(half.kind) if name not in half.given]


class SearchSpace:
    """The policy's other settings keep the values in its name, or in the `[policy]` table."""

    def __init__(
        self, scenario: Scenario, policy: str, settings: Mapping[str, Values], folder: Path
    ) -> None:
        self._where = f"tune {policy!r}"
        self._halves = halves_of(policy, folder, scenario.context.objects)
        self._fixed = scenario.policy_settings({})
        if not settings:
            known = ", ".join(name for half in self._halves for name in _open(half))
            raise InputError(f"{self._where}: name a setting to search; it has {known or 'none'}")
        self.distributions = {name: self._distribution(name, v) for name, v in settings.items()}

    def _owner(self, name: str) -> type[Any]:
        for half in self._halves:
            if name in _open(half):
                return half.kind
            if name in parameters(half.kind):
                raise InputError(f"{self._where}: its name fixes {name}; leave it out there")
        hint = suggest(name, [other for half in self._halves for other in _open(half)])
        raise InputError(f"{self._where}: unknown setting {name!r}; {hint}")

    def _parsed(self, name: str, value: Any) -> Any:
        """Return a value as the policy would get it, or raise InputError if it would not."""
        given = {name: label(value)}
        return parse_arguments(self._owner(name), given, self._where, complete=False)[name]

    def _distribution(self, name: str, values: Values) -> BaseDistribution:
        if isinstance(values, list) and values and None not in values:
            for value in values:
                self._parsed(name, value)
            return CategoricalDistribution(list(dict.fromkeys(map(label, values))))
        if not (isinstance(values, tuple) and len(values) == 2 and all(map(_is_number, values))):
            cause = f"give a range of two finite numbers or a list of choices, not {values!r}"
            raise InputError(f"{self._where}: {name}: {cause}")
        low, high = (self._parsed(name, end) for end in values)
        if not (_is_number(low) and _is_number(high)):
            raise InputError(f"{self._where}: {name} is not a number, so list its choices")
        if low >= high:
            raise InputError(f"{self._where}: {name}: the range {low} to {high} should rise")
        is_log = low > 0 and high >= _LOG_RATIO * low
        default = parameters(self._owner(name))[name].default
        if isinstance(low, int) and isinstance(high, int) and not isinstance(default, float):
            return IntDistribution(low, high, is_log)
        return FloatDistribution(low, high, is_log)

    def every_choice(self, most: int) -> Iterator[dict[str, Any]]:
        """Yield all the combinations, if there are no more than `most`."""
        lists: list[Sequence[Any]] = []
        for one in self.distributions.values():
            if isinstance(one, CategoricalDistribution):
                lists.append(one.choices)
            elif isinstance(one, IntDistribution):
                lists.append(range(one.low, one.high + 1))
            else:
                return
        if math.prod(map(len, lists)) <= most:
            for values in itertools.product(*lists):
                yield dict(zip(self.distributions, values, strict=True))

    def rounded(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """Return the choice with its fractions shortened. A narrow range keeps more digits."""
        found = dict(chosen)
        for name, one in self.distributions.items():
            if isinstance(one, FloatDistribution):
                narrowness = max(abs(one.low), abs(one.high)) / (one.high - one.low)
                digits = _DIGITS + max(0, int(math.log10(narrowness)))
                found[name] = min(max(float(f"{chosen[name]:.{digits}g}"), one.low), one.high)
        return found

    def as_given(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """Return the choice as the policy's constructor gets it."""
        return {name: self._parsed(name, value) for name, value in chosen.items()}

    def near_an_end(self, chosen: Mapping[str, Any]) -> Iterator[str]:
        """Yield the settings whose values lie at an end of their range, other than at 0."""
        for name, value in chosen.items():
            one = self.distributions[name]
            if isinstance(one, (FloatDistribution, IntDistribution)):
                warp = math.log if one.log else float
                share = (warp(value) - warp(one.low)) / (warp(one.high) - warp(one.low))
                if share > 1 - _NEAR_END or (share < _NEAR_END and one.low != 0):
                    yield name

    @property
    def has_defaults(self) -> bool:
        """Whether the policy can run untuned."""
        return all(
            name in self._fixed
            or parameters(self._owner(name))[name].default is not inspect.Parameter.empty
            for name in self.distributions
        )

    def policy(self, chosen: Mapping[str, Any]) -> str:
        """Return the policy's name with these settings, and those of the `[policy]` table."""
        values = self._fixed | {name: label(value) for name, value in chosen.items()}
        texts = []
        for half in self._halves:
            pairs = ",".join(f"{name}={values[name]}" for name in _open(half) if name in values)
            if pairs:
                texts.append(f"{half.text}{',' if half.given else ':'}{pairs}")
            elif half.is_stated:
                texts.append(half.text)
        return "+".join(texts)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
