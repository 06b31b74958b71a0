"""The Gantt chart's tooltip and its search for jobs, in headless Chromium."""

import pytest
from playwright.sync_api import expect

import mrsched
from tests.helpers import job, scenario_of, stage
from tests.report.pointer import place_of, point_at


@pytest.fixture(scope="module")
def ten_jobs(tmp_path_factory):
    """Ten jobs of 10 s in a row on one slot: map0, sort1, map2, ... Launching takes 0 or 10 s."""
    jobs = [job(f"{('map', 'sort')[n % 2]}{n}", stage("s", 10)) for n in range(10)]
    folder = tmp_path_factory.mktemp("ten_jobs")
    mrsched.run(scenario_of(*jobs, sweep={"cluster.launch_s": [0, 10]}), folder)
    return folder


def test_the_tooltip_follows_what_is_under_a_still_pointer(visit, ten_jobs):
    page = visit(ten_jobs)
    tip = page.locator("#tip")
    point_at(page, 0.05, 0.5)
    expect(tip).to_contain_text("map0 / s")
    expect(tip).to_contain_text("finish at 10 s")
    page.locator("canvas").press("+")  # 25 to 75 s, so the pointer is at 27.5 s
    expect(tip).to_contain_text("map2 / s")
    page.keyboard.press("ArrowRight")  # 10 s later
    expect(tip).to_contain_text("finish at 40 s")
    page.select_option("#chooser select", "10")
    point_at(page, 0.05, 0.5)
    expect(tip).to_contain_text("finish at 20 s")
    page.evaluate("scrollBy(0, -200)")
    expect(tip).not_to_contain_text("map0")


def test_a_tap_shows_the_tooltip_until_the_next(visit, ten_jobs):
    page = visit(ten_jobs)
    tip = page.locator("#tip")
    for across, name in ((0.35, "sort3 / s"), (0.85, "map8 / s")):
        page.touchscreen.tap(*place_of(page, across, 0.5))
        expect(tip).to_contain_text(name)
        expect(tip).to_be_visible()
    page.locator("#gantt figcaption").tap()
    expect(tip).to_be_hidden()
    page.locator("#means .name").tap()
    expect(tip).to_have_text("fifo 55")


def test_finding_a_job_counts_the_matches_and_jumps_to_each(visit, ten_jobs):
    page = visit(ten_jobs)
    found, shown = page.locator("#gantt-found"), page.locator("#gantt-range")
    page.fill("#gantt-find", "join")
    expect(found).to_have_text("No job matches")
    expect(page.locator("#find-next")).to_be_disabled()
    page.fill("#gantt-find", "SORT ")
    expect(found).to_have_text("5 jobs match")
    page.press("#gantt-find", "Enter")
    expect(found).to_have_text("1 of 5: sort1, 10 to 20 s")
    expect(shown).to_contain_text("9 to 21 s")
    page.click("#find-next")
    expect(shown).to_contain_text("29 to 41 s")
    page.click("#find-previous")
    page.click("#find-previous")
    expect(found).to_have_text("5 of 5: sort9, 90 to 100 s")
    page.select_option("#chooser select", "10")
    expect(found).to_have_text("5 jobs match")
    page.click("#find-next")
    expect(found).to_have_text("1 of 5: sort1, 20 to 40 s")
