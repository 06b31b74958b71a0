"""What a policy says about a run, whether it is built in or a user's."""

import pytest

import mrsched
from tests.helpers import job, scenario_of, stage
from tests.policies.test_meanings import fork, maps

NOTING = """
from mrsched import Order

class Noting(Order):
    def __init__(self, word="nothing"):
        self.word, self.scheduled = word, False

    def jobs(self, view):
        self.scheduled = True
        return view.ordered()

    def notes_for(self, workload):
        {}
"""


def notes(policy, work):
    return list(mrsched.run(scenario_of(work, policies=[policy]), workers=1).notes)


@pytest.mark.parametrize(
    ("policy", "work", "said"),
    [
        ("delay", fork(1e6), ["delay: no task has an input block"]),
        ("delay", job("j", stage("a", 1, input_bytes=1)), []),
        ("capacity", fork(1e6), ["missed-offers: no task has an input block"]),
        ("mdps", fork(1e6), []),
        ("mdps", fork(0), ["mdps: no task has a block or a parent's output"]),
        ("quincy", fork(1e6), []),
        ("quincy", fork(0), ["quincy: no task reads data"]),
        ("jederl", fork(0), []),
        ("jederl", maps("j", 2), ["jederl: no job has edges"]),
        ("heft", maps("j", 2), ["heft: no job has a graph"]),
        ("srtf", maps("j", 2), ["is `shortest`"]),
        ("srtf", maps("j", 1), []),
        ("optimus", maps("j", 1), ["optimus: no training job has a scaling curve"]),
        ("gaia", maps("j", 2), ["gaia: there is no [carbon] table"]),
        ("tiresias:first_gpu_s=1e+2+eft", maps("j", 1), ["eft has no say"]),
    ],
)
def test_a_run_says_when_its_policy_reduces_to_a_simpler_one(policy, work, said):
    found = notes(policy, work)
    assert len(found) == len(said)
    assert all(words in note for words, note in zip(said, found, strict=True))


def test_a_users_notes_come_from_an_instance_with_its_settings_that_never_scheduled(write):
    file = write(
        NOTING.format("yield f'{self.word} {self.scheduled} {workload.has_edges}'"), name="mine.py"
    )
    assert notes(f"{file}:Noting:word=hello+delay", fork(0)) == [
        "Noting: hello False True",
        "delay: no task has an input block, so it never waits for locality",
    ]


@pytest.mark.parametrize(
    ("body", "cause"),
    [("workload.has_edges = False", "FrozenInstanceError"), ("return 'text'", "not one string")],
)
def test_a_mistake_in_the_notes_names_the_policy(write, body, cause):
    file = write(NOTING.format(body), name="mine.py")
    with pytest.raises(mrsched.PolicyError, match=f"Noting' raised, in notes_for, .*{cause}"):
        notes(f"{file}:Noting", fork(0))


def test_a_policy_without_notes_is_not_built_again_after_its_run(write, tmp_path):
    log = tmp_path / "log"
    file = write(
        "from mrsched import Order",
        "class Logging(Order):",
        f"    def __init__(self): open({str(log)!r}, 'w').close()",
        "    def jobs(self, view):",
        f"        with open({str(log)!r}, 'a') as log: log.write('x')",
        "        return view.ordered()",
        name="mine.py",
    )
    notes(f"{file}:Logging", fork(0))
    assert log.read_text()


PICKY = """
from mrsched import Policy, Start

class Picky(Policy):
    starts = 0

    def decide(self, view):
        for job in view.waiting_jobs:
            while match := view.nearest(job):
                self.starts += 1
                yield Start(match.task, match.node)

    def unsupported(self, workload):
        return {refusal} if workload.has_edges else ()

    def notes_on_run(self):
        return {note}
"""


def test_a_policy_can_refuse_a_workload_and_report_on_its_run(write):
    file = write(
        PICKY.format(refusal="['edges']", note="[f'{self.starts} starts']"), name="mine.py"
    )
    assert notes(f"{file}:Picky", maps("j", 3)) == [f"{file}:Picky (seed 0): 3 starts"]
    with pytest.raises(mrsched.InputError, match="Picky': it does not support edges"):
        notes(f"{file}:Picky", fork(0))


@pytest.mark.parametrize(
    ("work", "hook"), [(fork(0), "unsupported"), (maps("j", 1), "notes_on_run")]
)
def test_one_string_for_a_refusal_or_a_report_is_a_mistake(write, work, hook):
    file = write(PICKY.format(refusal="'edges'", note="'text'"), name="mine.py")
    with pytest.raises(mrsched.PolicyError, match=f"raised, in {hook}, .*not one string"):
        notes(f"{file}:Picky", work)
