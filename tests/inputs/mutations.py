"""Seeded damage to a file that mostly keeps its grammar, so that it gets past the first check."""

import re

_TOKEN = re.compile(rb'-?\d[\d.]*|"[^"\n]*"|[A-Za-z_][\w.-]*|\s+|.', re.DOTALL)
_VALUES = (
    "0 -1 1 2 0.5 -0 1e-9 1e-320 1e9 1e15 1e308 1e999 nan NaN inf Infinity -Infinity 1,5 1,234 "
    '1000000000000 99999999999999999999999 null true [] {} [[]] [0] "" "x" "\\u0000" "\\ud800" '
    '"0%" 01/02/2024 0001-01-01T00:00+23:00 9999-12-31T23:59-23:00 25:61 \u00b2 \u0663 " \0'
)
_ODD = [*(value.encode() for value in _VALUES.split()), b"", b"9" * 5000, b"[" * 2000, b"\xff"]


def mutated(data, draws):
    """`draws` is a random.Random."""
    choice = draws.random()
    if choice < 0.05:
        return data[: draws.randrange(len(data) + 1)]
    parts = (data.splitlines(keepends=True) if choice < 0.3 else _TOKEN.findall(data)) or [b""]
    at, other = draws.randrange(len(parts)), draws.choice(parts)
    if choice < 0.4:
        parts[at] = draws.choice([b"", other, parts[at] + other])
    elif choice < 0.6:
        alike = [one for one in parts if one[:1].lower().islower() == other[:1].lower().islower()]
        words = [at for at, one in enumerate(parts) if len(one) > 1 and not one.isspace()]
        parts[draws.choice(words or [at])] = draws.choice([*alike, draws.choice(_ODD)])
    else:
        numbers = [at for at, one in enumerate(parts) if one[-1:].isdigit()]
        parts[draws.choice(numbers or [at])] = draws.choice(_ODD)
    return b"".join(parts)
