"""Packs a run's attempts for the page's Gantt chart, which assets/gantt/boxes.js unpacks."""

import base64
import zlib
from typing import Any

import numpy as np
import pandas as pd

from mrsched.report.gantt_layout import lay_out

_NAMED = ("job", "stage", "locality", "outcome")


def pack(attempts: pd.DataFrame) -> dict[str, Any]:
    """Return the boxes as compressed columns. An attempt's neighbouring lanes make one box."""
    lanes, row, lane = lay_out(attempts)
    firsts = np.flatnonzero(np.append(True, (np.diff(row) != 0) | (np.diff(lane) != 1)))
    row = row[firsts]
    codes = {name: pd.factorize(attempts[name]) for name in _NAMED}
    # The widest come first, so that each column begins at a multiple of its item's size.
    columns = {
        "start": attempts["start_s"].to_numpy("<f8")[row],
        "finish": attempts["finish_s"].to_numpy("<f8")[row],
        "overhead": attempts["overhead_s"].to_numpy("<f4")[row],
        "lane": lane[firsts].astype("<u4"),
        "span": np.diff(firsts, append=len(lane)).astype("<u4"),
        **{name: attempts[name].to_numpy("<u4")[row] for name in ("task", "attempt")},
        **{name: codes[name][0].astype("<u4")[row] for name in _NAMED},
    }
    packed = zlib.compress(b"".join(column.tobytes() for column in columns.values()), 4)
    return {
        "count": len(row),
        "attempts": len(attempts),
        "lanes": lanes,
        "names": {name: list(codes[name][1]) for name in _NAMED},
        "columns": [(name, column.dtype.str) for name, column in columns.items()],
        "packed": base64.b64encode(packed).decode(),
    }
