"""Queues that YARN creates on demand, and the limits that its files set by default."""

import math

import pytest

from mrsched import InputError
from tests.inputs.readers.queue_files import (
    allocations,
    at_first,
    capacities,
    ends,
    pools_of,
    simulate,
    tasks,
)

USERS = '<queue name="users" type="parent">{}</queue>'
TWO_VCORES = "<maxResources>9000 mb, 2 vcores</maxResources>"
FLEXIBLE = "root.users.auto-queue-creation-v2"
AB = {"a": "1w", "b": "1w"}


@pytest.mark.parametrize("queue", ["root.users.u1", "users.u1", "users.team.u1"])
@pytest.mark.parametrize("table", [{}, {"default_pool": "other", "pools": {"other": {}}}])
def test_a_parent_without_children_limits_those_that_are_created(tmp_path, queue, table):
    text = allocations(USERS.format(TWO_VCORES))
    assert ends(simulate(tmp_path, text, tasks("j", queue), **table)) == {"j": 40}


def test_created_queues_share_their_created_parents_part(tmp_path):
    jobs = [tasks(name, name) for name in ("team.x", "team.y", "x")]
    found = at_first(simulate(tmp_path, allocations('<queue name="a"/>'), *jobs))
    assert found == {"team.x": 2, "team.y": 2, "x": 4}


def test_a_childs_maximum_holds_for_each_created_queue_only(tmp_path):
    inside = '<maxChildResources>vcores=2</maxChildResources><queue name="boss"/>'
    jobs = [tasks(name, f"users.{name}") for name in ("u1", "u2", "boss")]
    found = at_first(simulate(tmp_path, allocations(USERS.format(inside)), *jobs, cpus=16))
    assert found == {"u1": 2, "u2": 2, "boss": 8}


@pytest.mark.parametrize(
    ("more", "each"),
    [
        ({f"{FLEXIBLE}.enabled": "true"}, 8),  # with no user limit
        ({f"{FLEXIBLE}.enabled": "true", "user-limit-factor": 0.25}, 8),
        ({f"{FLEXIBLE}.enabled": "true", "root.users.maximum-capacity": 25}, 2),
        ({f"{FLEXIBLE}.enabled": "true", f"{FLEXIBLE}.template.maximum-capacity": 25}, 4),
        (
            {
                f"{FLEXIBLE}.enabled": "true",
                f"{FLEXIBLE}.template.maximum-capacity": 25,
                f"{FLEXIBLE}.leaf-template.maximum-capacity": 12.5,
            },
            2,
        ),
        (
            {
                f"{FLEXIBLE}.enabled": "true",
                "root.*.auto-queue-creation-v2.template.maximum-capacity": 25,
            },
            4,
        ),
        (
            {
                "root.users.auto-create-child-queue.enabled": "true",
                "root.users.leaf-queue-template.capacity": 12.5,
                "root.users.leaf-queue-template.user-limit-factor": 3,
            },
            3,  # 3 x 12.5% x 50% x 16
        ),
    ],
)
def test_capacitys_templates(tmp_path, more, each):
    text = capacities({"a": 50, "users": 50}, more)
    jobs = [tasks(user, f"users.{user}", 20, user) for user in "uv"]
    assert at_first(simulate(tmp_path, text, *jobs, cpus=16)) == {"u": each, "v": each}


def test_the_two_levels_of_templates_in_yarns_manual(tmp_path):
    more = {
        f"{FLEXIBLE}.enabled": "true",
        f"{FLEXIBLE}.parent-template.capacity": "2w",
        "root.users.*.auto-queue-creation-v2.template.maximum-capacity": 80,
    }
    text = capacities({"users": "1w", "users.boss": "3w"}, more)
    pools, notes = pools_of(tmp_path, text, "users.team.u1", "users.u2", cpus=10)
    assert {name: (pool.weight, pool.max_share) for name, pool in pools.items()} == {
        "users": (1, math.inf),
        "users.boss": (3, math.inf),
        "users.team": (2, math.inf),
        "users.team.u1": (1, 8),
        "users.u2": (1, math.inf),
    }
    assert "a created queue takes no capacity from any other" in notes
    assert "ignored" not in notes


@pytest.mark.parametrize(
    ("text", "queue", "message"),
    [
        (allocations(USERS.format("")), "users", "'users' holds pools, not jobs"),
        (allocations('<queue name="a"/>'), "a.x", "and 'a' holds jobs, not pools"),
        (capacities(AB), "a.x", "and 'a' holds jobs, not pools"),
        (capacities({"users": "1w"}, {f"{FLEXIBLE}.enabled": "true"}), "users.x.y.z", "not let it"),
        (capacities({"users": "1w"}, {f"{FLEXIBLE}.enabled": "true"}), "x", "not let it"),
    ],
    ids=range(5),
)
def test_a_queue_that_yarn_would_not_create_is_refused(tmp_path, text, queue, message):
    with pytest.raises(InputError, match=message):
        pools_of(tmp_path, text, queue)


def apps(tag, limit, name=None):
    if name is None:
        return f"<{tag}>{limit}</{tag}>"
    return f'<{tag} name="{name}"><maxRunningApps>{limit}</maxRunningApps></{tag}>'


@pytest.mark.parametrize(
    ("text", "running"),
    [
        (allocations(apps("queueMaxAppsDefault", 1)), ["au"]),  # the root has it too
        (allocations(apps("queueMaxAppsDefault", 1) + apps("queue", 9, "root")), ["au", "bu"]),
        (allocations(apps("queueMaxAppsDefault", 3) + apps("queue", 1, "a")), ["au", "bu", "bv"]),
        (allocations(apps("userMaxAppsDefault", 1)), ["au", "av"]),
        (allocations(apps("userMaxAppsDefault", 1) + apps("user", 2, "v")), ["au", "av", "bv"]),
        (capacities(AB, {"max-parallel-apps": 1}), ["au"]),
        (capacities(AB, {"max-parallel-apps": 1, "root.max-parallel-apps": 9}), ["au", "bu"]),
        (
            capacities(AB, {"max-parallel-apps": 3, "root.a.max-parallel-apps": 1}),
            ["au", "bu", "bv"],
        ),
        (capacities(AB, {"user.max-parallel-apps": 1}), ["au", "av"]),
        (
            capacities(AB, {"user.max-parallel-apps": 1, "user.v.max-parallel-apps": 2}),
            ["au", "av", "bv"],
        ),
    ],
    ids=range(10),
)
def test_limits_on_running_applications(tmp_path, text, running):
    jobs = [tasks(queue + user, queue, 1, user) for queue in "ab" for user in "uv"]
    assert sorted(at_first(simulate(tmp_path, text, *jobs))) == running


def test_a_default_that_limits_the_root_is_noted(tmp_path):
    for text in (
        allocations(apps("queueMaxAppsDefault", 1)),
        capacities(AB, {"max-parallel-apps": 1}),
    ):
        assert "the default max_jobs also limits the root" in pools_of(tmp_path, text)[1]


def test_users_may_be_shut_out_by_default(tmp_path):
    text = allocations(apps("userMaxAppsDefault", 0) + apps("user", 1, "u"))
    assert ends(simulate(tmp_path, text, tasks("j", "a", user="u"))) == {"j": 10}
    assert "do not hold jobs without a user" in pools_of(tmp_path, text)[1]
    with pytest.raises(InputError, match="the user 'v' may run no jobs"):
        simulate(tmp_path, text, tasks("j", "a", user="v"))


def test_the_default_maximum_limits_the_root_and_gives_way_to_a_queues_own(tmp_path):
    default = "<queueMaxResourcesDefault>1024 mb, 3 vcores</queueMaxResourcesDefault>"
    found = at_first(simulate(tmp_path, allocations(default), tasks("a", "a"), tasks("b", "b")))
    assert sum(found.values()) == 3
    own = '<queue name="root"><maxResources>100%</maxResources><queue name="a">{}</queue></queue>'
    text = allocations(default + own.format("<maxResources>vcores=5</maxResources>"))
    jobs = [tasks(name, name, memory_mb=1024) for name in "ab"]
    assert at_first(simulate(tmp_path, text, *jobs)) == {"a": 5, "b": 1}


def test_javas_greatest_numbers_are_no_limit(tmp_path):
    terms = (
        "<weight>2147483647</weight><minResources>2147483647 mb, 2147483647 vcores</minResources>"
        "<maxResources>9223372036854775807 mb, 2147483647 vcores</maxResources>"
        "<minSharePreemptionTimeout>9223372036854775807</minSharePreemptionTimeout>"
    )
    text = allocations("".join(f'<queue name="{name}">{terms}</queue>' for name in "ab"))
    results = simulate(tmp_path, text, tasks("a", "a"), tasks("b", "b"))
    assert (at_first(results), ends(results)) == ({"a": 4, "b": 4}, {"a": 20, "b": 20})


def test_a_maximum_is_never_below_the_minimum(tmp_path):
    terms = "<minResources>0 mb, 5 vcores</minResources><maxResources>25%</maxResources>"
    text = allocations(f'<queue name="a">{terms}</queue>')
    assert at_first(simulate(tmp_path, text, tasks("j", "a"))) == {"j": 5}


def test_only_capacity_lets_a_child_allow_the_preemption_that_its_parent_forbids(tmp_path):
    allow = "<allowPreemptionFrom>{}</allowPreemptionFrom>".format
    text = f'<queue name="p">{allow("false")}<queue name="a">{allow("true")}</queue></queue>'
    assert not pools_of(tmp_path, allocations(text))[0]["p.a"].preemptable
    more = {"root.p.disable_preemption": "true", "root.p.a.disable_preemption": "false"}
    pools, _ = pools_of(tmp_path, capacities({"p": 100, "p.a": 50, "p.b": 50}, more))
    assert (pools["p.a"].preemptable, pools["p.b"].preemptable) == (True, False)


def test_what_is_not_modelled_is_named(tmp_path):
    more = {"root.a.user-settings.u.weight": 2, "root.a.leaf-queue-template.capacity": 5}
    include = '<include xmlns="http://www.w3.org/2001/XInclude" href="more.xml"/></configuration>'
    notes = pools_of(tmp_path, capacities(AB, more).replace("</configuration>", include))[1]
    assert f"ignored {', '.join(more)}, the included file more.xml" in notes
    text = '<queue name="a" type="Parent"><maxChildResources>5%</maxChildResources></queue>'
    notes = pools_of(tmp_path, allocations(text))[1]
    assert 'ignored maxChildResources of a leaf, type="Parent"' in notes
