"""What the page's charts draw and leave out, in headless Chromium."""

import pytest
from playwright.sync_api import expect
from pytest import approx

import mrsched
from mrsched.execution import run
from tests.helpers import job, scenario_of, stage
from tests.report.pointer import point_at

_RECORD_CANVAS_TEXT = """() => {
    const context = gantt.canvas.getContext("2d"), texts = [];
    context.fillText = (text) => texts.push(text);
    gantt.draw();
    return texts;
}"""
_INSIDE_THEIR_CHART = """(texts) => texts.every((text) => {
    const [own, chart] = [text, text.ownerSVGElement].map((one) => one.getBoundingClientRect());
    return own.left >= chart.left - 1 && own.right <= chart.right + 1;
})"""
_GRID = "time,intensity (g/kWh)\n" + "".join(
    f"2023-03-26T{hour:02}:00Z,{100 * (hour + 1)}\n" for hour in range(8)
)


def power_tip(page, across):
    """Point at this share of the power chart's time, and return the tooltip."""
    page.locator("#power .plot > svg").scroll_into_view_if_needed()
    box = page.locator("#power .peaks").first.bounding_box()
    page.mouse.move(box["x"] + across * box["width"], box["y"] + box["height"] / 2)
    return page.locator("#tip")


def test_what_is_not_comparable_is_not_drawn(visit, cut_short):
    page = visit(cut_short)
    expect(page.locator("#changes circle")).to_have_count(1)
    page.select_option("#chooser select", index=1)
    expect(page.locator(".point:visible tbody tr").last).to_contain_text("not comparable")
    expect(page.locator("#changes circle")).to_have_count(0)
    expect(page.locator("#means rect:not([fill=transparent])")).to_have_count(1)
    for chart in ("means", "changes"):
        expect(page.locator(f"#{chart} svg g").last).to_have_text("fifonot comparable")
    fifo = page.locator("#sweep .series").last
    expect(fifo.locator("circle")).to_have_count(2)
    assert "L" not in fifo.locator("path").get_attribute("d"), "a line crosses the gap"
    expect(page.locator("#cdf .legend")).to_contain_text("fifo (33.3% unfinished)")
    page.select_option("#metric", "unfinished jobs")
    expect(page.locator("#sweep .series").last.locator("circle")).to_have_count(3)


def test_the_power_chart_reaches_a_peak_shorter_than_its_step(visit, tmp_path, monkeypatch):
    # One device of 250 W is busy for 1,600 s, and seven more for 1 s of a step of 10 s.
    monkeypatch.setattr(run, "BATCH_ROWS", 3)
    jobs = job("long", stage("s", 1600)), job("burst", stage("s", 1, tasks=7), submit_s=803)
    mrsched.run(scenario_of(*jobs, cluster={"nodes": 1, "devices": {"cpu": 8}}), tmp_path)
    page = visit(tmp_path)
    (drawn,) = page.evaluate("point.timelines.runs")
    assert drawn["peaks"] == approx([0.25] * 80 + [2] + [0.25] * 79)
    expect(page.locator("#power .legend")).to_have_text("fifo (peak 2 kW)")
    expect(power_tip(page, 0.503)).to_have_text("800 to 810 s fifo: 0.425, peak 2")


def test_the_power_chart_marks_the_tables_peak_over_the_seeds(visit, tmp_path):
    scenario = scenario_of(cluster={"nodes": 20}, seeds=4)
    scenario["workload"] = {"generator": "poisson", "jobs": 12}
    first, *others = mrsched.run(scenario, tmp_path).summary["peak_power_kw"]
    page = visit(tmp_path)
    both = f"fifo (peak {first:.4g} kW, {(first + sum(others)) / 4:.4g} over the seeds)"
    expect(page.locator("#power .legend")).to_have_text(both)
    expect(page.locator("#power .level")).to_have_count(1)


def test_each_point_has_its_clock_and_intensity_without_the_file(visit, command, tmp_path):
    (tmp_path / "grid.csv").write_text(_GRID)
    carbon = {"file": str(tmp_path / "grid.csv"), "timezone": "Europe/London"}
    sweep = {"carbon.start": ["2023-03-26T00:00", "2023-03-26T04:00"]}
    mrsched.run(scenario_of(job("j", stage("s", 4 * 3600)), carbon=carbon, sweep=sweep), tmp_path)
    (tmp_path / "grid.csv").unlink()
    assert command("report", tmp_path)[0] == 0
    page = visit(tmp_path)
    expect(page.locator("#power .intensity")).to_be_visible()
    expect(page.locator("#power .tick").nth(1)).to_have_text("00:00")
    # London's clocks went forward at 01:00 UTC that day.
    tip = power_tip(page, 0.503)
    expect(tip).to_contain_text("26 Mar 2023 03:00:00 Europe/London carbon intensity: 300 g/kWh")
    page.select_option("#chooser select", index=1)
    expect(power_tip(page, 0.503)).to_contain_text("06:00:00 Europe/London carbon intensity: 600")
    point_at(page, 0.5, 0.5)
    expect(tip).to_contain_text("finish at 14,400 s, 26 Mar 2023 08:00:00")


@pytest.mark.parametrize(
    "carbon, shown",
    [
        ({"file": "grid.csv"}, "from 26 Mar 2023 02:00:00 UTC carbon intensity: 300 g/kWh"),
        ({"g_per_kwh": 70}, "min carbon intensity: 70 g/kWh"),
        ({"synthetic": "GB"}, "from 02:00:00 UTC carbon"),
        ({"synthetic": "GB", "start": "2023-06-01T23:00-07:00"}, "2 Jun 2023 01:00:00 UTC-07:00"),
    ],
)
def test_the_clock_of_each_kind_of_carbon_table(visit, tmp_path, monkeypatch, carbon, shown):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "grid.csv").write_text(_GRID)
    mrsched.run(scenario_of(job("j", stage("s", 4 * 3600)), carbon=carbon), tmp_path)
    expect(power_tip(visit(tmp_path), 0.503)).to_contain_text(shown)


def test_a_carbon_file_that_has_changed_is_not_shown_as_the_runs(visit, command, tmp_path):
    (tmp_path / "grid.csv").write_text(_GRID)
    carbon = {"file": str(tmp_path / "grid.csv")}
    mrsched.run(scenario_of(job("j", stage("s", 60)), carbon=carbon), tmp_path)
    (kept,) = tmp_path.glob("runs/carbon-*")
    kept.unlink()
    (tmp_path / "grid.csv").write_text(_GRID.replace(",100", ",150"))
    assert command("report", tmp_path)[0] == 0
    page = visit(tmp_path)
    expect(page.locator("#power")).to_contain_text("no longer gives this run's carbon")
    expect(page.locator("#power .intensity")).to_have_count(0)


@pytest.mark.parametrize("width", [1200, 380])
def test_shortened_names_keep_what_tells_them_apart(visit, long_names, width):
    page = visit(long_names)
    page.set_viewport_size({"width": width, "height": 900})
    page.reload()
    for labels, marks in (
        ("#means .name", ["_5_", "_7_", "_9_"]),
        ("#changes .name", ["_7_", "_9_"]),
        ("#gantt-policy option", ["_5_", "_7_", "_9_"]),
        ("#chooser option", ["2021", "2022", "2023"]),
        ("#sweep .tick", ["21.", "22.", "23."]),
    ):
        expect(page.locator(labels)).to_contain_text(marks)
    assert page.locator("svg text").evaluate_all(_INSIDE_THEIR_CHART)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.fill("#gantt-find", "0005")
    page.click("#find-next" if width < 1200 else "#zoom-reset")
    (label,) = (text for text in page.evaluate(_RECORD_CANVAS_TEXT) if text.startswith("a"))
    assert label.endswith("_0005")
