"""Result folders that the release's code wrote open whole with today's code."""

import copy
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import mrsched
from mrsched.results.columns import range_of
from tests.experiments.quick import command
from tests.helpers import cli
from tests.inputs.readers import logs
from tests.release import contents

STUDY = """
from mrsched.study import change, figure_claim, figures

def main(study):
    study.run("queues", "datasets/yarn-queues.toml")
    summary = study.run("sizes", "datasets/search.toml").summary
    figure, (axes,) = figures.panels()
    figures.bars(axes, summary, "workload.size_mib", "mean_response_s")
    study.figure("response", figure, "A caption.")
    study.table("own", summary[["policy", "seed", "node_local"]])
    gain = change(summary, "mean_response_s", "delay", "fair").scaled(100)
    study.claims([figure_claim("Delay gains on Fair", -10, gain, "paired by seed")])
"""
COMMANDS = {
    "sweep": "run sweep.toml --seeds 2 --workers 1",
    "carbon": "run datasets/gpu-training.toml --workers 1",
    "study": "reproduce study.py --workers 1",
    "replay": "replay app --policy fair --set cluster.nodes=3 --seeds 2",
    "spark": "search datasets/README.md --for Apache",
}


class Written(NamedTuple):
    name: str
    inputs: Path  # the folder in which the command ran
    contents: dict  # as the release's own `load` gave them


@pytest.fixture(scope="module", params=COMMANDS)
def written(request, release, tmp_path_factory):
    inputs = tmp_path_factory.mktemp(request.param)
    shutil.copytree(release / "datasets", inputs / "datasets")
    (inputs / "study.py").write_text(STUDY)
    with_faults = (inputs / "datasets/rough-cluster.toml").read_text()
    (inputs / "sweep.toml").write_text(f'{with_faults}[sweep]\n"workload.jobs" = [10, 20]\n')
    logs.write(inputs, logs.two_jobs())

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(release))
        words = ["-m", "mrsched", *COMMANDS[request.param].split(), "--out", "out"]
        subprocess.run([sys.executable, *words], cwd=inputs, check=True)
        printed = subprocess.check_output([sys.executable, contents.__file__, inputs / "out"])
    found = json.loads(printed)
    assert Path(found["package"]).is_relative_to(release)
    return Written(request.param, inputs, found)


@pytest.fixture
def folder(written, tmp_path):
    """A copy of the release's folder, which a test may change."""
    return shutil.copytree(written.inputs / "out", tmp_path / "out")


def own_files(folder):
    """Return the tables, figures and outputs that the command wrote beside its runs."""
    paths = [*folder.glob("*.csv"), *folder.glob("figures/*"), *folder.glob("matches/*")]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def cut_intervals(compared):
    """Correct the release's intervals, which could go below 0 and take a share past 100%."""
    for row, metric in enumerate(compared["metric"][1:], 1):  # after the column's type
        for end in ("low", "high"):
            cut = np.clip(float(compared[end][row]), *range_of(metric.strip("'")))
            compared[end][row] = repr(float(cut))


def test_load_gives_what_the_releases_load_gave(written, folder):
    then, now = copy.deepcopy(written.contents), contents.contents(folder)
    cut_intervals(then["tables"]["compare"])
    for name, columns in then["tables"].items():
        assert all(len(values) > 1 for values in columns.values()), f"{name} has no rows"
        # Today's tables may have further columns.
        changed = [key for key in columns if now["tables"][name].get(key) != columns[key]]
        assert changed == [], name
    for key in ("notes", "failures", "scenarios"):
        assert now[key] == then[key]


def test_report_compares_the_stored_runs(written, folder):
    before = own_files(folder)
    (folder / "report.html").unlink(missing_ok=True)
    command("report", folder)
    assert own_files(folder) == before

    page, summary = (folder / "report.html").read_text(), pd.read_csv(folder / "summary.csv")
    assert [policy for policy in set(summary["policy"]) if policy not in page] == []
    assert ("Delay gains on Fair" in page) == (written.name == "study")
    table = pd.read_csv(folder / "report/comparison.csv").query("metric == 'mean_response_s'")
    keys = list(summary.filter(regex=r"^(part|policy|workload\..*)$"))
    means_s = summary.groupby(keys, dropna=False)["mean_response_s"].mean()
    assert sorted(table["mean"]) == approx(sorted(means_s))


def test_explain_accounts_for_a_jobs_response_time(folder, capsys):
    results = mrsched.load(folder)
    job, policy = results.jobs_of(0).iloc[0], results.summary["policy"].iloc[0]
    command("explain", folder, job["job"])
    lines = capsys.readouterr().out.splitlines()
    *_, total = (line.split() for line in lines if line.split()[:1] == [policy])
    assert float(total[-2].replace(",", "")) == approx(job["response_s"], rel=0.005, abs=0.005)


def test_running_into_it_again_replaces_every_run(written, folder):
    old_runs, old_files = set(folder.glob("runs/*.parquet")), own_files(folder)
    before = mrsched.load(folder).summary
    done = cli(*COMMANDS[written.name].split(), "--out", folder, cwd=written.inputs)
    assert done.returncode == 0, done.stderr

    after = mrsched.load(folder)
    same = ["policy", "seed", "jobs", "tasks"]
    assert after.summary[same].equals(before[same])
    assert len(after.jobs) == before["jobs"].sum()
    assert not after.timings["reused"].any(), "other code made the kept runs"
    assert old_runs
    assert old_runs & set(folder.glob("runs/*")) == set()
    assert set(own_files(folder)) >= set(old_files)
    assert json.loads((folder / "manifest.json").read_text())["complete"]
