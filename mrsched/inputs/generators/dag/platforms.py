"""Servers for DAG jobs. Each function returns every server's (count, speed) of each kind."""

from collections.abc import Callable

import numpy as np

Server = dict[str, tuple[int, float]]

KINDS = ("cpu", "gpu", "fpga", "dsp")
# The paper gives only the number of types of each kind: 3, 3, 2 and 2.
_PAPER: tuple[Server, ...] = (
    {"cpu": (1, 2.0), "gpu": (1, 1.0), "fpga": (1, 2.0), "dsp": (1, 1.0)},
    {"cpu": (2, 1.0), "gpu": (1, 3.0), "dsp": (1, 2.0)},
    {"cpu": (1, 1.5), "gpu": (2, 2.0), "fpga": (1, 1.0)},
    {"cpu": (2, 1.5), "fpga": (1, 2.0), "dsp": (1, 1.0)},
    {"cpu": (1, 1.0), "gpu": (1, 1.0), "fpga": (1, 1.0), "dsp": (1, 2.0)},
)


def _paper(servers: int, draws: np.random.Generator) -> list[Server]:
    return [_PAPER[place % len(_PAPER)] for place in range(servers)]


def _random(servers: int, draws: np.random.Generator) -> list[Server]:
    """Return servers with 0 to 2 devices of each kind, at speeds of 1 to 4."""
    counts = draws.integers(3, size=(servers, len(KINDS)))
    counts[counts.sum(1) == 0, 0] = 1
    counts[0, counts.sum(0) == 0] = 1  # or some tasks could not run
    speeds = (4 ** draws.random(counts.shape)).round(1)
    return [
        {kind: (n, speed) for kind, n, speed in zip(KINDS, *server, strict=True) if n}
        for server in zip(counts.tolist(), speeds.tolist(), strict=True)
    ]


def _identical(servers: int, draws: np.random.Generator) -> list[Server]:
    return [dict.fromkeys(KINDS, (1, 1.0))] * servers


PLATFORMS: dict[str, Callable[[int, np.random.Generator], list[Server]]] = {
    "paper": _paper,
    "random": _random,
    "identical": _identical,
}
