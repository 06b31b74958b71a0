"""The summary's per-run statistics against arithmetic, whatever the size of a batch."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import mrsched
from tests.helpers import checked, job, scenario_of, stage

# On one slot they finish at 10, 12, 16 and 21.
JOBS = [
    job("a", stage("map", 10)),
    job("b", stage("map", 2), submit_s=4),
    job("c", stage("map", 4), submit_s=8),
    job("d", stage("map", 1), submit_s=20),
]
ROUGH = {
    "policies": ["fair", "delay"],
    "seeds": 2,
    "workload": {
        "jobs": [
            job(
                f"j{n}",
                stage("map", 5 + n, tasks=9, input_bytes=10**8),
                stage("wide", 30, width=5, after={"map": 10**8}),
                stage("none", 0, after={"wide": 0}),
                submit_s=7 * n,
            )
            for n in range(6)
        ]
    },
    "cluster": {
        "groups": [{"nodes": 4, "devices": {"a": 2}}, {"nodes": 4, "devices": {"b": 2}}],
        "racks": 2,
        "busy_w": {"a": 100, "b": 333},
        "idle_w": 20,
        "price_per_h": 2,
    },
    "carbon": {"synthetic": "GB"},
    "faults": {"task_failure_rate": 0.05, "node_mtbf_s": 200, "node_repair_s": 10},
}


def assert_row(summary, **expected):
    assert summary.iloc[0][list(expected)].to_dict() == approx(expected, nan_ok=True)


def test_tails_slowdown_and_jain_s_index():
    results = checked(scenario_of(*JOBS))
    assert list(results.jobs["ideal_s"]) == [10, 2, 4, 1]
    assert list(results.jobs["slowdown"]) == [1, 4, 2, 1]
    assert_row(results.summary, p50_response_s=8, p99_response_s=9.94, max_response_s=10)
    assert_row(results.summary, mean_slowdown=2, max_slowdown=4, jain_slowdown=8**2 / (4 * 22))
    # Shortest remaining time first would give the responses 16, 2, 4 and 1.
    assert_row(results.summary, slots=1, attempts=4, bound_mean_response_s=23 / 4)


def test_warm_up_jobs_load_the_cluster_but_do_not_count():
    results = checked(scenario_of(*JOBS, warmup_s=8))
    assert list(results.jobs["warmup"]) == [True, True, False, False]
    assert_row(results.summary, jobs=4, warmup_jobs=2, mean_response_s=4.5, max_slowdown=2)
    assert_row(results.summary, jain_slowdown=0.9, makespan_s=21, bound_mean_response_s=2.5)


def test_a_warm_up_that_leaves_no_job_is_noted():
    results = checked(scenario_of(*JOBS, warmup_s=21))
    assert_row(results.summary, mean_response_s=np.nan, jain_slowdown=np.nan, warmup_jobs=4)
    assert any("before warmup_s = 21" in note for note in results.notes)


def test_a_job_of_no_work_has_no_slowdown_and_a_failed_one_no_response():
    empty = checked(scenario_of(JOBS[0], job("z", stage("map", 0), submit_s=1))).summary
    assert_row(empty, mean_response_s=9.5, mean_slowdown=1)
    failed = checked(scenario_of(JOBS[0], faults={"task_failure_rate": 1})).summary
    assert_row(failed, unfinished=1, max_response_s=np.nan, bound_makespan_s=np.nan)


def test_no_jobs_at_all(tmp_path):
    results = mrsched.run(scenario_of(), tmp_path)
    assert_row(results.summary, jobs=0, energy_kwh=0, peak_power_kw=0, makespan_s=np.nan)
    assert (len(results.jobs), len(results.attempts)) == (0, 0)


def test_timings_stand_apart():
    results = mrsched.run(scenario_of(*JOBS))
    assert_row(results.timings, decisions=8)  # four arrivals and four finishes
    assert set(results.timings) & set(results.summary) == {"policy", "seed"}


@pytest.mark.parametrize(("rows", "on_disk"), [(1, False), (7, True)])
def test_streaming_in_small_batches_changes_nothing(monkeypatch, tmp_path, rows, on_disk):
    whole = checked(ROUGH)
    assert whole.attempts["output_lost_s"].notna().any()
    monkeypatch.setattr("mrsched.execution.run.BATCH_ROWS", rows)
    streamed = mrsched.run(ROUGH, tmp_path if on_disk else None, workers=1)
    assert max(map(len, streamed.runs[0].attempts.batches())) < 25
    pd.testing.assert_frame_equal(streamed.attempts, whole.attempts, check_exact=True)
    pd.testing.assert_frame_equal(streamed.summary, whole.summary, rtol=1e-12)
    for row, peak_kw in enumerate(streamed.summary["peak_power_kw"]):
        start_s, finish_s, power_w = (
            streamed.attempts_of(row, ["start_s", "finish_s", "power_w"]).to_numpy().T
        )
        draws_w = [power_w[(start_s <= now) & (now < finish_s)].sum() for now in start_s]
        assert peak_kw == approx(max(draws_w) / 1000)
