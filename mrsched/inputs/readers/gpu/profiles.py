"""Tables of measured throughput and power: by width, GPU type and power limit."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from mrsched.errors import InputError
from mrsched.inputs.limits import MAX_PROFILE_GPUS, MIN_POSITIVE
from mrsched.inputs.readers.base import Reader
from mrsched.inputs.readers.columns import (
    Names,
    find_columns,
    header_columns,
    is_blank,
    unused_notes,
)
from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table, TableSettings, column_key, find_header
from mrsched.model.profile import Profile, Shares

_NAMES: Names = {
    "model": ("model", "network"),
    "variant": ("source", "dataset"),
    "kind": ("gpu_type",),
    "gpus": ("gpus",),
    "batch": ("batch_size",),
    "limit": ("power_limit", "power_limit_w", "power_limit_watts"),
    "throughput": ("throughput", "speedup"),
    "time": ("time_per_epoch", "time_per_epoch_s"),
    "watts": ("watts_per_gpu", "average_power", "average_power_w", "average_power_watts"),
    "method": ("scaling",),
    "static": ("static_w",),
    "nodes": ("cross_node_slowdown",),
    "racks": ("cross_rack_slowdown",),
}
_LEAST_OF_MODEL = {"static": 0.0, "nodes": 1.0, "racks": 1.0}  # for a whole model
_NO_LIMIT = float("inf")


class _Point(NamedTuple):
    kind: str
    gpus: int
    limit_w: float
    batch: float
    throughput: float
    watts: float | None
    of_model: dict[str, float]  # by the name of a Profile's field


def _is_header(keys: list[str]) -> bool:
    found = find_columns(keys, _NAMES)
    return "model" in found and ("throughput" in found or "time" in found)


class ProfileReader(Reader, TableSettings):
    name = "gpu-profiles"

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        return find_header(head, _is_header) is not None

    def facts(self, path: Path) -> dict[str, Any]:
        profiles, skipped = self.read(path)
        return {
            "skipped": skipped.total(),
            "skipped_by_cause": dict(skipped),
            "profiles": len(profiles),
            "models": {name: _describe(profile) for name, profile in profiles.items()},
            "notes": self.notes(path),
        }

    def notes(self, path: Path) -> list[str]:
        """Return the note that names the columns that are not used."""
        table, header = self._open(path)
        return unused_notes(header, header_columns(table, header, _NAMES).values())

    def _open(self, path: Path) -> tuple[Table, Row]:
        table = Table(path, self.decimal)
        if (header := find_header(table.sample, _is_header)) is None:
            raise InputError(f"{path}: no header has the columns model and throughput")
        return table, header

    def read(self, path: Path) -> tuple[dict[str, Profile], Counter[str]]:
        """Return the profiles by name, and the counts of skipped rows by cause."""
        table, header = self._open(path)
        at = header_columns(table, header, _NAMES)
        skipped: Counter[str] = Counter()
        groups: dict[tuple[str, str], list[_Point]] = defaultdict(list)
        spellings: dict[tuple[str, str], tuple[str, str]] = {}  # BERT and bert are one model
        stated: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        for row in table.rows(header):
            text = {role: row.cells[place] for role, place in at.items()}
            if not column_key(text["model"]):
                raise table.error(row, f"{text['model']!r} is not the name of a model")
            variant, model = text.get("variant", ""), text["model"]
            group = spellings.setdefault((column_key(variant), column_key(model)), (variant, model))
            if text.get("method", "").startswith("not_comparable"):
                skipped["rows marked as not comparable"] += 1
                continue
            groups[group].append(point := _point(table, header, row, at))
            for field, value in point.of_model.items():
                if (before := stated[group].setdefault(field, value)) != value:
                    raise table.error(row, f"an earlier row gives {model} a {field} of {before:g}")
        if not groups:
            raise table.error(header, "there is no profile below the header")
        uses = Counter(column_key(model) for _, model in groups)
        profiles = {}
        for (variant, model), points in groups.items():
            name = model if uses[column_key(model)] == 1 else f"{variant}/{model}"
            batch = max(point.batch for point in points)
            kept = [point for point in points if point.batch == batch]
            skipped.update(["rows below a model's largest batch size"] * (len(points) - len(kept)))
            profiles[name] = replace(_profile(name, kept), **stated[variant, model])
        return profiles, skipped


def _point(table: Table, header: Row, row: Row, at: dict[str, int]) -> _Point:
    def positive(role: str, needed: bool = False) -> float | None:
        if role not in at or (is_blank(row.cells[at[role]]) and not needed):
            return None
        name = header.cells[at[role]]
        if (value := table.number(row, at[role], name)) < MIN_POSITIVE:
            raise table.error(row, f"{name} should be more than 0, not {value:g}")
        return value

    gpus = positive("gpus") or 1.0
    if not gpus.is_integer() or gpus > MAX_PROFILE_GPUS:
        cause = f"gpus should be a whole number up to {MAX_PROFILE_GPUS:,}, not {gpus:g}"
        raise table.error(row, cause)
    return _Point(
        row.cells[at["kind"]].lower() if "kind" in at else "",
        int(gpus),
        positive("limit") or _NO_LIMIT,
        positive("batch") or 0.0,
        positive("throughput", needed=True) or 1 / (positive("time", needed=True) or 1.0),
        positive("watts"),
        {
            _NAMES[role][0]: table.number(row, at[role], header.cells[at[role]], least)
            for role, least in _LEAST_OF_MODEL.items()
            if role in at and not is_blank(row.cells[at[role]])
        },
    )


def _profile(name: str, points: list[_Point]) -> Profile:
    """Return a profile, relative to the most measured GPU type at its least width, uncapped."""
    kinds = Counter(point.kind for point in points)
    kind = kinds.most_common(1)[0][0]
    least = min(point.gpus for point in points if point.kind == kind)

    by_setting: dict[tuple[str, int], dict[float, list[_Point]]] = defaultdict(dict)
    for point in points:
        by_setting[point.kind, point.gpus].setdefault(point.limit_w, []).append(point)

    def measured(kind: str, gpus: int, limit_w: float | None = None) -> tuple[float, float]:
        """Return the mean throughput and watts of matching rows, or 0 if not measured."""
        by_limit = by_setting[kind, gpus]
        alike = by_limit.get(limit_w or max(by_limit, default=0.0), [])
        watts = [point.watts for point in alike if point.watts]
        return fmean([point.throughput for point in alike] or [0.0]), fmean(watts or [0.0])

    base_speed, base_w = measured(kind, least)

    def shares(speed: float, watts: float) -> Shares:
        return Shares(speed / base_speed, watts / base_w if watts and base_w else 1.0)

    widths = {
        gpus: measured(kind, gpus) for gpus in sorted({p.gpus for p in points if p.kind == kind})
    }
    limits = sorted(by_setting[kind, least])
    caps = {limit: shares(*measured(kind, least, limit)) for limit in limits[:-1]}
    if caps:
        # A row without a limit stands at its own draw: no higher cap would slow it.
        top_w = limits[-1] if limits[-1] < _NO_LIMIT else max(base_w, limits[-2] + 1)
        caps[top_w] = Shares(1.0, 1.0)
    others = {other: measured(other, least) for other in kinds if other}
    return Profile(
        scaling={gpus: speed / base_speed for gpus, (speed, _) in widths.items()},
        power_w=base_w or None,
        power_by_width={gpus: w / base_w for gpus, (_, w) in widths.items() if w and base_w},
        caps=caps,
        kinds={other: shares(*found) for other, found in others.items() if found[0]},
        name=name,
    )


def _describe(profile: Profile) -> str:
    most = max(profile.scaling)
    parts = [f"{profile.scaling[most]:.2f}x on {most} GPUs"] if len(profile.scaling) > 1 else []
    if profile.power_w:
        parts.append(f"{profile.power_w:.1f} W")
    if profile.caps:
        parts.append(f"caps from {min(profile.caps):g} to {max(profile.caps):g} W")
    if profile.cross_node_slowdown:
        parts.append(f"{profile.cross_node_slowdown:.2f} times as long across nodes")
    return ", ".join([*parts, *profile.kinds]) or "one width"
