"""The XML files of the Fair and Capacity Schedulers."""

import pytest

from mrsched import InputError, run
from mrsched.inputs.readers.formats import reader_for
from mrsched.inputs.scenario.scenario import Scenario
from tests.helpers import ROOT, checked, job, public_file, scenario_of, stage
from tests.inputs.readers.queue_files import properties

YARN = """<allocations>
  <queue name="root">
    <schedulingPolicy>drf</schedulingPolicy>
    <queue name="team">
      <maxResources>50% cpu, 25% memory</maxResources>
      <minSharePreemptionTimeout>7</minSharePreemptionTimeout>
      <aclSubmitApps>someone</aclSubmitApps>
      <queue name="etl">
        <minResources>2048 mb,3vcores</minResources>
        <maxResources>vcores=8, memory-mb=4Gi, gpu=1</maxResources>
        <weight> 2.5 </weight>
      </queue>
    </queue>
  </queue>
  <user name="u"><maxRunningApps>2</maxRunningApps></user>
  <queueMaxAppsDefault>9</queueMaxAppsDefault>
  <defaultFairSharePreemptionTimeout>30</defaultFairSharePreemptionTimeout>
  <queuePlacementPolicy><rule name="user"/></queuePlacementPolicy>
</allocations>"""
CAPACITY = {
    "root.queues": "a, team",
    "root.a.capacity": "25",
    "root.team.capacity": "75",
    "root.team.maximum-capacity": "80",
    "root.team.queues": "x,y",
    "root.team.x.capacity": "1w",
    "root.team.x.maximum-capacity": "50",
    "root.team.x.user-limit-factor": "-1",
    "root.team.y.capacity": "2w",
    "root.team.y.minimum-user-limit-percent": "20",
    "root.team.y.ordering-policy": "fair",
    "node-locality-delay": "5",
    "rack-locality-additional-delay": "3",
    "maximum-applications": "99",
}


def capacity_xml(**changes):
    return properties(CAPACITY | changes)


def built(folder, text, queue="a", **more):
    (folder / "queues.xml").write_text(text)
    table = {"file": str(folder / "queues.xml"), **more}
    cluster = {"nodes": 10, "memory_mb": 4000}
    scenario = Scenario(
        scenario_of(job("j", stage("s", 1), queue=queue), cluster=cluster, queues=table)
    )
    queues = scenario.trial({}, 0).setup.queues
    return queues, {pool.name: pool for pool in queues.pools}, "\n".join(scenario.context.notes)


def test_yarns_fair_file(tmp_path):
    queues, pools, notes = built(tmp_path, YARN, "root.team.etl")
    team, etl = pools["team"], pools["team.etl"]
    assert (queues.root.order, team.order, queues.user_max_jobs) == ("drf", "fair", {"u": 2})
    assert (team.max_share, team.max_memory_mb, team.max_jobs) == (10, 10_000, 9)
    assert (etl.min_share, etl.min_memory_mb, etl.max_share, etl.max_memory_mb) == (
        3,
        2048,
        8,
        4096,
    )
    assert (etl.weight, etl.min_share_timeout_s, etl.fair_share_timeout_s) == (2.5, 7, 30)
    assert "ignored aclSubmitApps, the resource gpu, queuePlacementPolicy" in notes


def test_the_scenario_changes_a_files_settings(tmp_path):
    changes = {"team": {"pools": {"etl": {"weight": 4}}}}
    etl = built(tmp_path, YARN, "etl", pools=changes)[1]["team.etl"]
    assert (etl.weight, etl.min_share) == (4, 3)


def test_sparks_file_is_fifo_inside_pools_and_forgives_bad_values(tmp_path):
    text = (
        '<allocations><pool name="a"><minShare>2</minShare><weight>x</weight></pool></allocations>'
    )
    _, pools, notes = built(tmp_path, text, None)
    assert [(one.name, one.weight, one.min_share, one.order) for one in pools.values()] == [
        ("a", 1, 2, "fifo"),
        ("default", 1, 0, "fifo"),
    ]
    assert "a: weight: it should be a whole number of 0 or more, not 'x'" in notes


def test_a_capacity_file(tmp_path):
    queues, pools, notes = built(tmp_path, capacity_xml())
    a, x, y = pools["a"], pools["team.x"], pools["team.y"]
    assert (a.weight, a.user_max_share, pools["team"].max_share) == (25, 5, 16)
    assert (x.max_share, x.user_max_share) == (8, float("inf"))
    assert (y.user_max_share, y.user_min_part, y.order) == (10, 0.2, "fair")
    assert (queues.rack_after_offers, queues.remote_after_offers) == (5, 8)
    assert "ignored maximum-applications" in notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            YARN.replace("2.5", "heavy"),
            "line 11: queue root.team.etl: weight: it should be a number",
        ),
        (YARN.replace("2048 mb", "2 furlongs"), "minResources: it should be like"),
        (YARN.replace(' name="etl"', ""), "a <queue> has no name"),
        (YARN[:-9], "the XML is invalid"),
        (capacity_xml(**{"root.a.capacity": "30"}), "root.queues: .* add up to 105, not 100"),
        (capacity_xml(**{"root.a.capacity": ""}), "root.a.capacity: it is missing"),
        (capacity_xml(**{"root.queues": "b", "root.b.capacity": 100}), "set queues.default_pool"),
        ("job0\t1\t1\t1\t1\t1\n", "a swim file, not a queue file"),
    ],
    ids=range(8),
)
def test_a_bad_file_gets_a_message(tmp_path, text, message):
    with pytest.raises(InputError, match=f"queues.xml.*{message}"):
        built(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("sls-fair-scheduler", [0.25, 0.25, 0.5]),
        ("sls-capacity-scheduler", [25, 25, 50]),
        ("yarn-default-capacity-scheduler", [100]),
        ("spark-fairscheduler", [1, 2]),
        ("spark-fairscheduler-with-invalid-data", [2, 1, 2, 1, 2, 2, 1, 2, 3, 1, 2, 2]),
    ],
)
def test_public_files(name, weights):
    path = public_file(f"data/queues/{name}.xml")
    assert [pool["weight"] for pool in reader_for(path)().facts(path)["pools"].values()] == weights


def test_the_example_protects_its_small_queue():
    path = ROOT / "datasets" / "yarn-queues.toml"
    jobs = checked(path).jobs
    adhoc_s = jobs[jobs["queue"] == "adhoc"].groupby("policy")["response_s"].mean()
    assert adhoc_s["fair"] < adhoc_s["capacity"] < adhoc_s["fifo"]
    assert any("ignored aclSubmitApps" in note for note in run(path).notes)
