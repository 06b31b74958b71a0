"""The claims and figures that an experiment left in its folder."""

import base64
import csv
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mrsched.errors import InputError
from mrsched.report.tables import claims_table
from mrsched.results.claims import Claim
from mrsched.results.folder import ResultFolder
from mrsched.results.manifest import read_manifest
from mrsched.results.spreadsheet import unescaped

_MOST_FIGURE_BYTES = 15_000_000


def _claim(row: dict[str, str]) -> Claim:
    found: dict[str, Any] = {key: row[key] for key in Claim._fields}
    for key in ("measured", "low", "high"):
        found[key] = float(row[key] or math.nan)
    with suppress(ValueError):
        found["paper"] = float(row["paper"])
    return Claim(**found)


def claim_rows(folder: ResultFolder) -> list[tuple[str | None, list[str], str]]:
    """Return each claim's experiment (if there are several), its formatted cells, and its rule."""
    path = folder.root / "claims.csv"
    if path.name not in folder.manifest["files"] or not path.exists():
        return []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file, restkey="", restval="")
            rows = [{key: unescaped(cell) for key, cell in row.items() if key} for row in reader]
        claims = [_claim(row) for row in rows]
    except (KeyError, ValueError, csv.Error) as error:
        raise InputError(f"{path}: this is not a table of claims: {error}") from None
    return [
        (row.get("experiment"), cells, row["rule"])
        for row, cells in zip(rows, claims_table(claims).rows, strict=True)
    ]


def _figure_names(folder: ResultFolder) -> Iterator[str]:
    manifests = {"": folder.manifest}
    for name in folder.manifest.get("experiments", ()):
        manifests[f"{name}/"] = read_manifest(folder.root / name)
    for prefix, manifest in manifests.items():
        for name in manifest["files"]:
            if name.startswith("figures/") and name.endswith(".png"):
                yield prefix + name


def figure_images(folder: ResultFolder) -> Iterator[tuple[str, str, str | None]]:
    """Yield each figure's name, its caption and, while there is room, its bytes in Base64."""
    room = _MOST_FIGURE_BYTES
    for name in _figure_names(folder):
        if (path := folder.root / name).is_file():
            room -= path.stat().st_size
            words = path.with_suffix(".txt")
            caption = words.read_text("utf-8", "replace").strip() if words.is_file() else ""
            yield name, caption, base64.b64encode(path.read_bytes()).decode() if room >= 0 else None
