import json
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import mrsched
from mrsched.cli.app import main
from tests.helpers import job, scenario_of, stage

NAMES = ["<script>", "</script><img src=x onerror=alert(1)>", "=1+1", "a_b&c%", r"_$\x$|[*#^~"]
POLICY = """
from mrsched import Order

class P(Order):
    def jobs(self, view):
        return list(view.waiting_jobs)
"""
LATEST_FIRST = POLICY.replace("list(view.waiting_jobs)", "list(view.waiting_jobs)[::-1]")
_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS.split())


@pytest.fixture
def visit(browser):
    """Opens a folder's page. The test fails if it logs, raises, alerts or requests anything."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 900}, has_touch=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))

    def open_page(folder):
        address = (folder / "report.html").as_uri()
        own = (address, "data:", "blob:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(address)
        return page

    yield open_page
    page.close()
    assert faults == []


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and gives its exit code, stdout and stderr."""

    def run(*words):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A reported folder whose jobs, stages, queues and policies have names that mean something
    to a browser, a spreadsheet, Markdown, LaTeX or Matplotlib. Gives it, those names and its
    policies."""
    root = tmp_path_factory.mktemp("awkward")
    policies = [f"{name}.py:P" for name in NAMES]
    for name in NAMES:
        (root / name).parent.mkdir(exist_ok=True)
        (root / f"{name}.py").write_text(POLICY)
    jobs = [job(name, stage(name, 10), queue=name) for name in NAMES]
    sweep = {"cluster.launch_s": [0, 1]}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        mrsched.run(scenario_of(*jobs, policies=policies, seeds=2, sweep=sweep), root / "out")
    with pytest.raises(SystemExit, match="0"):
        main(["report", str(root / "out")])
    return root / "out", NAMES, policies


@pytest.fixture(scope="session")
def cut_short(tmp_path_factory):
    """A folder in which fifo, and only at the second of three points, leaves a job unfinished.

    On two slots, jobs of 10, 10 and 20 s end at 10, 10 and 30 s under fifo, and at 20, 10 and 20 s
    under the baseline, which takes the latest first. The node is lost at 40, 25 or 50 s.
    """
    root = tmp_path_factory.mktemp("cut_short")
    (root / "late.py").write_text(LATEST_FIRST)
    scenario = scenario_of(
        *(job(name, stage("s", work_s)) for name, work_s in (("a", 10), ("b", 10), ("c", 20))),
        policies=["late.py:P", "fifo"],
        cluster={"nodes": 1, "devices": {"cpu": 2}},
        sweep={"faults.outages": [[{"node": "n0", "at_s": at_s}] for at_s in (40, 25, 50)]},
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        mrsched.run(scenario, root / "out")
    return root / "out"


@pytest.fixture(scope="session")
def long_names(tmp_path_factory):
    """A folder whose policies differ only in the middle, and whose files and jobs near the end."""
    root = tmp_path_factory.mktemp("long_names")
    stems = [f"MY_DEADLINE_AWARE_SCHEDULER_alpha_{n}_WITH_BACKFILL_AND_PREEMPTION" for n in "579"]
    files = [f"production_cluster_trace_of_the_eastern_region_{n}.json" for n in (2021, 2022, 2023)]
    jobs = [job(f"application_1699999999999_{n:04}", stage("s", 10)) for n in range(8)]
    for stem, file in zip(stems, files, strict=True):
        (root / f"{stem}.py").write_text(POLICY)
        (root / file).write_text(json.dumps({"format": "mrsched-workload/1", "jobs": jobs}))
    scenario = scenario_of(
        policies=[f"{stem}.py:P" for stem in stems], workload={}, sweep={"workload.file": files}
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        mrsched.run(scenario, root / "out")
    return root / "out"
