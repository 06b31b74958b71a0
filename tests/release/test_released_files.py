"""The release's public names, scenarios, models and jobs work with today's code."""

import math
import re
import tomllib
from collections import Counter

import pytest

import mrsched
from tests.helpers import ROOT, checked, cli, grep

SCENARIOS = ["dag-stream", "gpu-training", "rough-cluster", "search", "yarn-queues"]
CORRECTED_DEFAULTS = {
    "rise=0.9, fall=0.2": "rise=None, fall=None",  # MDPS's chances follow from the cluster
    "gavel(objective='throughput'": "gavel(objective='fair'",
    "mirror=False, adaptive=False": "mirror=True, adaptive=True",
    "timing=True, max_gpus=8, round_s=900": "timing=True, max_gpus=8, round_s=1800",  # as GREEN's
}


def is_extended(old, new):
    """Return whether a line that lists settings has only gained more, with defaults, at its end."""
    if old.startswith(("policy ", "experiment ", "mrsched.")):
        rest = "".join(re.findall(r", \*\*\w+(?=\))", old))  # any other keywords
        if not new.endswith(f"{rest})"):
            return False
        old, new = old.replace(rest, ""), new.replace(rest, "")
        kept, added = new[: len(old) - 1], new[len(old) - 1 :]
        return kept == old[:-1] and re.fullmatch(r"(, \*)?((^|, )\w+=[^,]+)+\)", added)
    return old.startswith(("format ", "generator ")) and new.startswith(f"{old}, ")


def test_nothing_has_left_the_public_surface(release):
    then, now = ((root / "tests/surface.txt").read_text() for root in (release, ROOT))
    assert then
    for old, new in CORRECTED_DEFAULTS.items():
        then = then.replace(old, new)
    lost = set(then.splitlines()) - set(now.splitlines())
    assert sorted(a for a in lost if not any(is_extended(a, b) for b in now.splitlines())) == []


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_scenario_runs_and_its_schedules_are_valid(release, name):
    assert sorted(path.stem for path in release.glob("datasets/*.toml")) == SCENARIOS
    path = release / f"datasets/{name}.toml"
    given = tomllib.loads(path.read_text())
    summary = checked(path).summary
    runs = given.get("seeds", 1) * math.prod(map(len, given.get("sweep", {}).values()))
    assert Counter(summary["policy"]) == dict.fromkeys(given["policies"], runs)
    assert summary["unfinished"].sum() == 0


def test_the_models_load_and_the_trained_ones_beat_the_untrained(release):
    models = {f"jederl:model={path}": path.stem for path in release.glob("datasets/dag-models/*")}
    scenario = {"policies": list(models), "workload": {"generator": "dag"}}
    summary = mrsched.run(scenario, workers=1).summary
    means_s = summary.set_index(summary["policy"].map(models))["mean_response_s"]
    assert len(means_s) == means_s.nunique() == 6
    assert means_s.idxmax() == "untrained"
    assert means_s.idxmin() in ("seed-1", "seed-2")  # the two that had every phase of training


def test_the_releases_own_model_makes_the_schedules_that_it_made(release):
    model = release / "mrsched/policies/dag/weights/jederl.safetensors"
    scenario = {"policies": [f"jederl:model={model}"], "seeds": 4, "workload": {"generator": "dag"}}
    means_s = mrsched.run(scenario, workers=1).summary["mean_response_s"]
    assert means_s.mean() == pytest.approx(101.19055358138876)


def test_the_jobs_run_on_spark(release, tmp_path):
    text = tmp_path / "text"
    text.write_bytes((release / "README.md").read_bytes())
    (tmp_path / "jobs.toml").write_text(
        f"""
        backend = "spark"
        cluster.nodes = 1

        [workload.mix.search]
        generator = "files"
        job = '{release}/jobs/text_search.py'
        files = ["text"]
        block_mib = 0.002
        arguments = [{{ text = "Spark" }}]

        [workload.mix.count]
        generator = "files"
        job = '{release}/jobs/word_count.py'
        files = ["text"]
        block_mib = 0.002
        """
    )
    done = cli("run", "jobs.toml", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert list(mrsched.load(tmp_path / "out").jobs["tasks"]) == [4, 4]  # three maps and a reduce
    assert (tmp_path / "out/search/output/1.txt").read_bytes() == grep("Spark", text) != b""
    words = Counter(re.findall(rb"[^\s,]+", text.read_bytes()))
    lines = (tmp_path / "out/count/output/1.txt").read_bytes().splitlines()
    assert lines == [b"%s\t%d" % pair for pair in sorted(words.items())]
