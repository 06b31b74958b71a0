"""What a policy sees of Spark, and what becomes of its choices, without a JVM."""

import json
import random
import socket
from contextlib import closing, suppress

import pytest
from pytest import approx

from mrsched import InputError, Policy, PolicyError, Start, Stop, Wake
from mrsched.backends.spark.applications.estimates import Estimates
from mrsched.backends.spark.applications.link import Link
from mrsched.policies.builtin import BUILT_IN
from tests.backends.spark.applications.toy_spark import ToySpark, toy_stage

ACCEPTED = [
    "fifo",
    "fair",
    "shortest+mdps",
    "delay",
    "mdps-adaptive",
    "spark",
    "quincy",
    "capacity",
]


def finishes_s(found):
    return {row.job: row.finish_s for row in found.records.jobs}


def watching(look):
    class Watching(Policy):
        def decide(self, view):
            yield from look(view) or ()
            for job in view.waiting_jobs:
                while match := view.nearest(job):
                    yield Start(match.task, match.node)

    return Watching


@pytest.mark.parametrize(("policy", "ends_s"), [("fifo", [4, 5]), ("shortest", [5, 2])])
def test_the_policy_decides_which_job_goes_first(policy, ends_s):
    spark = ToySpark(policy)
    spark.at(0, spark.submit, 0, [toy_stage(0, 8)])
    spark.at(0.5, spark.submit, 1, [toy_stage(1, 2)])
    assert list(finishes_s(spark.finish()).values()) == ends_s


@pytest.mark.parametrize(("wait_s", "local"), [(0, 4), (30, 8)])
def test_cached_partitions_are_replicas_and_a_wake_ends_a_wait(wait_s, local):
    spark = ToySpark(f"delay:wait_s={wait_s}")
    spark.at(0, spark.submit, 0, [toy_stage(0, 8, 2, executors=["1"])])
    found = spark.finish()
    assert (
        found.executors.count("1") == [row[11] for row in found.records.attempts].count(0) == local
    )

    spark = ToySpark("delay:wait_s=3")
    spark.at(0, spark.submit, 0, [toy_stage(0, 2, 100, executors=["1"])])
    spark.finish()
    assert [at_s for at_s, *_ in spark.launches] == approx([0, 3], abs=0.005)


def test_the_view_has_the_dag_and_the_pool_and_a_stage_waits_for_spark():
    seen = []

    def look(view):
        for job in view.jobs:
            parents = [[parent.id for parent, _ in one.parents] for one in job.stages]
            seen.append((job.queue, parents, [one.id for one in job.ready_stages]))

    spark = ToySpark(watching(look), slots=[4])
    spark.at(
        0, spark.submit, 0, [toy_stage(3, 2), toy_stage(4, 1), toy_stage(5, 1, 1, [3, 4])], "etl"
    )
    spark.finish()
    dag = [[], [], ["stage3", "stage4"]]
    assert seen == [("etl", dag, [f"stage{number}"]) for number in (3, 4, 5)]


def test_estimates_come_from_the_stages_own_tasks_and_then_from_like_stages():
    seen = {}

    def look(view):
        seen.update({(view.now, job.id): job.remaining_s for job in view.jobs})

    spark = ToySpark(watching(look), slots=[1])
    spark.at(0, spark.submit, 0, [toy_stage(0, 3, 4, name="slow")])
    spark.at(20, spark.submit, 1, [toy_stage(1, 1, 0.5, name="quick")])
    spark.at(30, spark.submit, 2, [toy_stage(2, 5, 4, name="slow")])
    spark.finish()
    assert (seen[0, "job0"], seen[4, "job0"], seen[30, "job2"]) == (3 * 1, 2 * 4, 5 * 4)


def test_estimates_come_from_an_earlier_log(tmp_path):
    info = {"Stage ID": 0, "Number of Tasks": 1, "Stage Name": "slow", "RDD Info": []}
    task = {"Index": 0, "Executor ID": "0", "Launch Time": 0, "Finish Time": 7000}
    events = [
        {"Event": "SparkListenerJobStart", "Job ID": 0, "Stage IDs": [0]},
        {"Event": "SparkListenerStageSubmitted", "Stage Info": info},
        {"Event": "SparkListenerTaskEnd", "Stage ID": 0, "Task Info": task}
        | {"Task End Reason": {"Reason": "Success"}},
    ]
    (tmp_path / "log").write_text("\n".join(map(json.dumps, events)))
    (estimates := Estimates()).read(tmp_path / "log")
    seen = []
    spark = ToySpark(
        watching(lambda v: seen.extend(j.remaining_s for j in v.arrived)), [1], estimates
    )
    spark.at(0, spark.submit, 0, [toy_stage(0, 3, name="slow")])
    spark.finish()
    assert seen == [21]


@pytest.mark.parametrize("replicas", [1, 2])
def test_blocks_of_local_files_get_the_same_replicas_each_time(replicas):
    def replicas_of(file):
        spark.submit(
            next(spark.ids), [toy_stage(0, 40, file=file, start=lambda n: 64 * n, bytes=64)]
        )
        return spark.replicas

    spark = ToySpark("mdps", [1] * 4, **{"storage.replicas": replicas})
    first = replicas_of("file:/data")
    assert {len(set(one)) for one in first} == {replicas}
    assert {executor for one in first for executor in one} == set("0123")
    assert replicas_of("file:/data") == first != replicas_of("file:/other")
    assert not any(replicas_of("hdfs://namenode/data"))


def test_a_retried_stage_runs_only_the_tasks_whose_output_was_lost():
    maps, reduce = toy_stage(0, 4), toy_stage(1, 1, 5, [0])
    spark = ToySpark("fifo")

    def fetch_fails():
        (task_id, (set_id, _, executor)), *_ = spark.running.items()
        del spark.running[task_id]
        spark.free[executor] += 1
        spark.tell("ended", id=task_id, state="FAILED")
        spark.close(set_id)
        spark.submit(0, [maps, reduce], tasks=[2])

    spark.at(0, spark.submit, 0, [maps, reduce])
    spark.at(3, fetch_fails)
    found = spark.finish()
    assert finishes_s(found) == {"job0": 3 + 1 + 5}
    assert found.records.lost == {("job0", "stage0", 2, 0): 3}
    assert [row[12] for row in found.records.attempts].count("failed") == 1


def test_queues_limit_the_pools_that_jobs_name():
    spark = ToySpark("fair", [4], **{"queues.defaults.max_share": 1})
    spark.at(0, spark.submit, 0, [toy_stage(0, 3)], "a")
    spark.at(0.5, spark.submit, 1, [toy_stage(1, 3)], "b")
    assert finishes_s(spark.finish()) == {"job0": 3, "job1": 3.5}


def busy_day(policy, seed):
    """Jobs of two stages come at random, while executors come and go."""
    draws, spark = random.Random(seed), ToySpark(policy, [1, 2])
    for job in range(6):
        maps = toy_stage(2 * job, draws.randint(1, 7), draws.uniform(0.5, 3), bytes=10**8)
        maps["each"]["executors"] = lambda _: [draws.choice(sorted(spark.free))]
        stages = [maps, toy_stage(2 * job + 1, draws.randint(1, 3), 1, [2 * job])]
        spark.at(draws.uniform(0, 8) if job else 0, spark.submit, job, stages, draws.choice("ab"))
    spark.at(draws.uniform(1, 5), spark.lose_executor, "0")
    spark.at(draws.uniform(1, 9), spark.add_executor, "2", 1)
    spark.at(draws.uniform(1, 9), spark.add_executor, "3", 2)
    found = spark.finish()
    done = [row[:3] for row in found.records.attempts if row[12] == "done"]
    assert len(done) == len(set(done)) == sum(row.tasks for row in found.records.jobs)
    assert len([row for row in found.records.jobs if row.finish_s]) == 6


@pytest.mark.parametrize("policy", ACCEPTED)
@pytest.mark.parametrize("seed", range(8))
def test_every_task_runs_once_while_executors_come_and_go(policy, seed):
    busy_day(policy, seed)


@pytest.mark.parametrize("policy", sorted(BUILT_IN))
def test_a_built_in_policy_works_or_is_refused_by_name(policy):
    try:
        busy_day(policy, 0)
    except InputError as error:
        assert str(error).startswith(f"policy {policy!r}: ")


class Idle(Policy):
    def decide(self, view):
        return ()


@pytest.mark.parametrize(
    ("policy", "error", "message"),
    [
        ("heft", InputError, "it yields Assign, which Spark's scheduler cannot carry out"),
        (watching(lambda v: [Stop(run.task) for run in v.running]), InputError, "it yields Stop"),
        (watching(lambda _: 1 / 0), PolicyError, "at 0 s raised ZeroDivisionError"),
        (Idle, PolicyError, r"at 10\.\d+ s never schedules job 'job0'"),
    ],
)
def test_a_policy_that_cannot_go_on_gets_the_usual_message(policy, error, message):
    spark = ToySpark(policy)
    spark.at(0, spark.submit, 0, [toy_stage(0, 2, 5)])
    spark.at(1, spark.submit, 1, [toy_stage(1, 2)])
    with pytest.raises(error, match=message):
        spark.finish()


def test_a_wake_lets_a_policy_wait_longer():
    class Late(Policy):
        def decide(self, view):
            yield from [Wake(100)] if view.now < 100 else watching(lambda _: ())().decide(view)

    spark = ToySpark(Late)
    spark.at(0, spark.submit, 0, [toy_stage(0, 2)])
    assert finishes_s(spark.finish()) == {"job0": approx(101, abs=0.005)}


def test_only_who_knows_the_secret_is_answered():
    def asked(secret):
        with socket.create_connection(link.server_address) as connection:
            connection.sendall(f'{secret}\n{{"n": 1}}\n'.encode())
            with suppress(ConnectionResetError):
                return connection.makefile().readline()
        return ""

    heard = []
    with closing(Link(lambda request: heard.append(request) or {"ok": True})) as link:
        assert link.server_address[0] == "127.0.0.1"
        with socket.create_connection(link.server_address):  # a silent one blocks nobody
            assert asked("0" * len(link.secret)) == asked("") == ""
            assert heard == []
            assert asked(link.secret) == '{"ok": true}\n'
