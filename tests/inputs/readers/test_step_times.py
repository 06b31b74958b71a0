"""Step times by placement, and a model's own slowdowns in a table of profiles."""

from pathlib import Path

import pytest
from pytest import approx

import mrsched
from mrsched import InputError
from mrsched.inputs.readers.formats import reader_for
from mrsched.inputs.readers.gpu import PlacementReader, ProfileReader
from tests.helpers import public_file

HEADER = "placement,local_bsz,step_time"
ROWS = ["1,8,1", "2,8,1.25", "11,8,2", "4,8,1.6", "13,8,3.6", "22,8,4", "1111,8,3", "44,8,5"]


def test_a_profile_has_the_packed_scaling_and_the_cost_of_an_even_split(write):
    smaller = [row.replace(",8,", ",4,") + "1" for row in ROWS]
    file = Path(write(HEADER, *smaller, *ROWS, "1,16,9", name="Toy-placements.csv"))
    profiles, skipped = reader_for(file)().read(file)
    assert profiles["Toy"].scaling == approx({1: 1, 2: 1.6, 4: 2.5, 8: 1.6})
    assert profiles["Toy"].cross_node_slowdown == approx(4 / 1.6)
    assert skipped.total() == len(smaller) + 1


def test_a_folder_gives_a_scenario_its_models(training, tmp_path):
    for name, split_s in (("a-placements.csv", 3), ("b/placements.csv", 0.9)):
        (file := tmp_path / "models" / name).parent.mkdir(exist_ok=True)
        file.write_text(f"{HEADER}\n2,8,1\n11,8,{split_s}\n")
    scenario = training("spread", (0, 100, 2), cluster={"nodes": 2, "devices": {"gpu": 2}})
    for model, finish_s in (("a", 300), ("b", 100)):  # a split never counts as faster
        profiles = {"file": str(tmp_path / "models"), "models": [model]}
        assert mrsched.run(scenario | {"profiles": profiles}).jobs["finish_s"][0] == finish_s


def test_polluxs_measurements():
    profiles, _ = PlacementReader().read(public_file("data/gpu-profiles/pollux"))
    assert profiles["bert"].cross_node_slowdown == approx(2.2, abs=0.05)
    assert profiles["imagenet"].cross_node_slowdown == 1
    scaling, _ = ProfileReader().read(public_file("data/gpu-profiles/scaling.csv"))
    for width, speedup in scaling["yolov3"].scaling.items():
        assert profiles["yolov3"].scaling[width] == approx(speedup, abs=1e-3)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([HEADER, "1,8,1", "20,8,1"], "line 3.*a digit for each node"),
        ([HEADER, "1,8,0"], "line 2.*step_time"),
        (["model,throughput,cross_node_slowdown", "m,1,0.5"], "line 2.*cross_node_slowdown"),
        (["model,gpus,throughput,static_w", "m,1,1,5", "m,2,2,6"], "line 3.*static_w of 5"),
    ],
)
def test_a_bad_row_is_named(write, lines, message):
    file = Path(write(*lines))
    with pytest.raises(InputError, match=message):
        reader_for(file)().read(file)
