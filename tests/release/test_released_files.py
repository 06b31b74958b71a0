"""The release's public names, scenarios, models and jobs work with today's code."""

import math
import re
import tomllib
from collections import Counter

import pytest

import mrsched
from tests.helpers import ROOT, checked, cli, grep

SCENARIOS = ["dag-stream", "gpu-training", "rough-cluster", "search", "yarn-queues"]


def test_nothing_has_left_the_public_surface(release):
    then, now = ((root / "tests/surface.txt").read_text().splitlines() for root in (release, ROOT))
    assert then
    # MDPS's two chances now follow from the cluster unless they are given.
    then = [line.replace("rise=0.9, fall=0.2", "rise=None, fall=None") for line in then]
    # The fidelity experiment has gained an option, whose default runs every part.
    then = [line.replace(" fidelity()", " fidelity(parts='abcde')") for line in then]
    # So has JEDERL's, for real workloads.
    then = [line.replace(" jederl()", " jederl(workflows=None, alibaba=None)") for line in then]
    lost = set(then) - set(now)
    # A format's or a generator's line lists its settings, and may gain more at its end.
    extended = {line for line in lost if any(one.startswith(f"{line}, ") for one in now)}
    extended = {line for line in extended if line.startswith(("format ", "generator "))}
    assert sorted(lost - extended) == []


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
