"""The page in headless Chromium: no errors, no requests, and the right things on show."""

from functools import partial

import pytest
from playwright.sync_api import expect
from pytest import approx

import mrsched
from mrsched.report import chart_data, sections
from tests.helpers import job, scenario_of, stage
from tests.report.pointer import point_at

# Read from a copy: Chromium logs a hint when one canvas is read twice.
_PIXEL = """() => {
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(gantt.canvas, -600, -2);
    return [...copy.getImageData(0, 0, 1, 1).data];
}"""
# Whether both ends of each cell are in the window, with nothing on top of them.
_UNCOVERED = """(cells) => cells.map((cell) => {
    const { left, right, top } = cell.getBoundingClientRect();
    return [left + 1, right - 1].every((x) => cell.contains(document.elementFromPoint(x, top + 5)));
})"""
_STUDY = """
from mrsched.study import Interval, figures, target_claim

def main(study):
    for part, lengths in (("short", [1]), ("long", [50, 70])):
        jobs = [{"id": str(s), "stages": [{"id": "s", "work_s": s}]} for s in lengths]
        study.run(part, {"workload": {"jobs": jobs}, "cluster": {"nodes": 2}})
    study.figure("plain", figures.panels()[0])
    study.claims([target_claim("=<b>a claim", -5, Interval(-7, -8, -6), True, "a rule")])
"""


def test_a_hundred_thousand_attempts_can_be_zoomed_to_one(visit, tmp_path):
    # On 100 slots, each job of 1,000 tasks takes ten waves of 10 s, so j50 begins at 5,000 s.
    jobs = [job(f"j{n}", stage("map", 10, tasks=1000)) for n in range(100)]
    mrsched.run(scenario_of(*jobs, cluster={"nodes": 25, "devices": {"cpu": 4}}), tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 2e6
    page = visit(tmp_path)
    shown = page.locator("#gantt-range")
    expect(shown).to_have_text("0 to 10,000 s, 100,000 boxes in view")
    for _ in range(4):
        page.click("#zoom-in")
    expect(shown).to_contain_text("4,688 to 5,313 s, 6,400 boxes")
    point_at(page, 0.508, 0.005)
    page.mouse.wheel(0, -1500)
    expect(shown).to_contain_text(" 100 boxes")
    point_at(page, 0.5, 0.005)
    for text in ("j50 / map", "n0, cpu", "from 5,000 s for 10 s"):
        expect(page.locator("#tip")).to_contain_text(text)
    page.select_option("#gantt-colour", "outcome")
    assert page.evaluate(_PIXEL) == [0x00, 0x72, 0xB2, 255]
    page.fill("#gantt-find", "j7")
    assert page.evaluate(_PIXEL) == [0xDD, 0xE1, 0xE6, 255]
    point_at(page, 0.9, 0.5)
    page.mouse.down()
    point_at(page, 0.05, 0.5)
    page.mouse.up()
    expect(shown).to_contain_text(" 200 boxes")
    page.click("#zoom-reset")
    expect(shown).to_contain_text("100,000 boxes")
    (run,) = page.evaluate("point.timelines.runs")
    assert run["use"] == approx([100] * 160) and run["power"] == approx([100 * 0.25] * 160)


def test_names_stay_text_and_the_chooser_switches_points(visit, awkward):
    folder, names, policies = awkward
    page = visit(folder)
    expect(page.locator(".point:visible .policy")).to_have_text(policies)
    expect(page.locator("#cdf .legend > span")).to_have_text(policies)
    expect(page.locator("#gantt .legend > span")).to_have_count(len(names))
    for place, name in enumerate(names):
        point_at(page, (place + 0.5) / len(names), 0.5)
        expect(page.locator("#tip")).to_contain_text(f"{name} / {name}")
    expect(page.locator("#quick")).to_have_count(0)
    assert (page.locator("script").count(), page.locator("img").count()) == (4, 0)
    # Five jobs of 10 s in a row have a mean response of 30 s, or 33 s with 1 s to launch each.
    expect(page.locator(".point:visible td").first).to_have_text("30.0")
    expect(page.locator(".point:visible tfoot td").first).to_have_text("30.0")
    page.select_option("#chooser select", "1")
    expect(page.locator(".point:visible td").first).to_have_text("33.0")
    expect(page.locator("#gantt-range")).to_contain_text("0 to 55 s")
    page.set_viewport_size({"width": 380, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 380")


def test_an_experiment_shows_its_claims_figures_and_parts(visit, command, tmp_path):
    (tmp_path / "mine.py").write_text(_STUDY)
    assert command("reproduce", tmp_path / "mine.py", "--quick", "--out", tmp_path / "out")[0] == 0
    page = visit(tmp_path / "out")
    expect(page.locator("#quick")).to_be_in_viewport()
    expect(page.locator("#claims summary")).to_have_text("=<b>a claim")
    expect(page.locator("#claims td:not(.prose)")).to_have_text(
        ["-5", "-7.00", "-8.00 to -6.00", "met"]
    )
    assert page.locator("#figures img").evaluate("image => image.naturalWidth") > 0
    page.select_option("#chooser select", "long")
    expect(page.locator(".point:visible td").first).to_have_text("60.0")
    for width in (320, 600, 900):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.locator("#claims td").evaluate_all(_UNCOVERED) == [True] * 5


def test_menus_and_tables_agree_after_back_forward_and_reload(visit, awkward):
    folder, _, policies = awkward
    page = visit(folder)

    def expect_shown(launch_s, mean_s):
        expect(page.locator("#chooser select")).to_have_value(launch_s)
        expect(page.locator(".point:visible td").first).to_have_text(mean_s)
        expect(page.locator("#metric")).to_have_value("makespan (s)")
        expect(page.locator("#means .axis-title")).to_have_text("makespan (s)")
        expect(page.locator("#gantt-policy")).to_have_value(policies[2])
        expect(page.locator("#gantt-colour")).to_have_value("outcome")
        expect(page.locator("#gantt .legend")).to_have_text("done")
        expect(page.locator("#gantt-found")).to_have_text("2 jobs match")
        assert page.evaluate("gantt.run.policy") == policies[2]

    page.select_option("#chooser select", "1")
    page.select_option("#metric", "makespan (s)")
    page.select_option("#gantt-policy", policies[2])
    page.select_option("#gantt-colour", "outcome")
    page.fill("#gantt-find", "script")
    page.goto("about:blank")
    page.go_back()
    expect_shown("1", "33.0")
    page.reload()
    expect_shown("1", "33.0")
    page.click(".backend a")  # a link within the page, which adds to the history
    page.select_option("#chooser select", "0")
    page.go_back()
    expect_shown("1", "33.0")
    page.go_forward()
    expect_shown("0", "30.0")


def test_the_page_says_what_it_left_out_and_that_command_shows_it(
    visit, command, tmp_path, monkeypatch
):
    small = partial(chart_data.Budget, job_tables=1, attempt_tables=1, boxes=6000)
    monkeypatch.setattr(chart_data, "Budget", small)
    monkeypatch.setattr(sections, "_MOST_ROWS", 2)
    work = job("j", stage("map", 1, tasks=7000))
    mrsched.run(scenario_of(work, sweep={"cluster.launch_s": [0, 1, 2]}), tmp_path)
    page = visit(tmp_path)
    expect(page.locator("#comparison")).to_contain_text("Points of the sweep left out: 1")
    caption = page.locator("#gantt figcaption")
    expect(caption).to_contain_text("Of 7,000 attempts, these are the 6,000")
    words = caption.text_content().split("mrsched report DIR ")[1].split()
    page.select_option("#chooser select", "1")
    expect(page.locator("#cdf")).to_contain_text("mrsched report DIR --where cluster.launch_s=1")
    assert command("report", tmp_path, *words)[0] == 0
    page.reload()
    expect(page.locator("#gantt-range")).to_have_text("6,000 to 7,000 s, 1,001 boxes in view")


def test_failed_runs_unfinished_jobs_and_no_jobs(visit, tmp_path):
    (tmp_path / "bad.py").write_text(
        "from mrsched import Policy\n"
        "class Bad(Policy):\n"
        "    def decide(self, view):\n"
        "        raise ValueError('<b>no luck')\n"
    )
    policies = ["fifo", f"{tmp_path / 'bad.py'}:Bad"]
    doomed = scenario_of(
        job("j", stage("s", 5)), policies=policies, faults={"task_failure_rate": 1}
    )
    with pytest.raises(mrsched.PolicyError):
        mrsched.run(doomed, tmp_path / "out")
    page = visit(tmp_path / "out")
    expect(page.locator("#failures")).to_contain_text("<b>no luck")
    expect(page.locator(".point .warning")).to_contain_text("unfinished under fifo")
    expect(page.locator("#cdf")).to_contain_text("No job finished")
    mrsched.run(scenario_of(), tmp_path / "out")
    page.reload()
    expect(page.locator("#gantt figcaption")).to_contain_text("No attempt ran")
