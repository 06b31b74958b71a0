"""Files of every released format version keep their meaning."""

from pathlib import Path

import pytest

from tests.helpers import checked


def test_version_1():
    """The maps take 10 and 20 s, `fit` reads for 2 s and works for 3, and the query takes 4."""
    results = checked(Path(__file__).parent / "version-1" / "scenario.toml")
    assert list(results.jobs["finish_s"]) == [25, 104, 27, 105]
    energy_kwh = (34 * 100 + 5 * 2 * 300) / 3.6e6
    assert results.summary["carbon_kg"][0] == pytest.approx(energy_kwh / 2)
