import sys

import numpy as np
from playwright.sync_api import expect

import qrc_core as qrc
from dashboard.lessons import PARTS, all_lessons
from tests.browser.driver import SMALL, serving
from tests.dashboard.test_lessons import TEACHERS


def test_every_lesson_from_start_to_end(visit):
    visitor = visit("tab=lessons")
    page = visitor.page
    assert len(all_lessons()) == 6
    for lesson in all_lessons().values():
        page.get_by_role("heading", name=lesson.title).click()
        for step in lesson.steps:
            expect(page.get_by_role("heading", name=step.title, exact=True)).to_be_visible()
            expect(page.locator(".explanation")).to_be_hidden()
            page.locator(".choice").nth(step.answer - 1).click()
            expect(page.locator(".explanation")).to_contain_text("Right.")
            shown = [name for name in step.show if name != "status"]
            expect(page.locator("[data-plot]")).to_have_count(len(shown))
            expect(page.locator("[class*='control-']")).to_have_count(
                len({*step.controls} - {"transport"})
            )
            for name in shown:
                expect(visitor.card(name)).to_have_attribute("aria-busy", "false")
                if name not in PARTS:
                    expect(visitor.card(name).locator(".caption")).not_to_be_empty()
            visitor.press("Finish" if step is lesson.steps[-1] else "Next")


def test_a_classroom_server_offers_a_teachers_lesson_and_the_circuit(visit, tmp_path):
    (tmp_path / "mine.toml").write_text(TEACHERS.replace("Well?", "<b>Well</b>?"))
    options = ("--classroom", "--address", "127.0.0.1", "--lessons", "mine.toml", "--no-show")
    command = (sys.executable, "-m", "dashboard.cli", "serve", *options)
    with serving(tmp_path, command, cwd=tmp_path) as server:
        visitor = visit(url=f"{server.url}?{SMALL}&tab=circuit")
        reservoir = qrc.Reservoir(5, a_fb=1)
        z = np.abs(reservoir.run(reservoir.random_input(2)))
        expect(visitor.card("circuit")).to_contain_text(f"{z[0, 4]:.6f}")
        visitor.press("Next cycle")
        expect(visitor.card("circuit")).to_contain_text(f"{z[1, 4]:.6f}")
        expect(visitor.card("circuit")).to_contain_text(f"{z[0, 4]:.3f}")  # back in, as an angle

        # A tab that someone else opened first must work for a page that was there before.
        classmate = visit(url=f"{server.url}?tab=lessons")
        expect(classmate.page.get_by_role("heading", name="Mine")).to_be_visible()
        classmate.page.close()
        visitor.open_tab("Lessons")
        visitor.page.get_by_role("heading", name="Mine").click()
        expect(visitor.page.get_by_role("heading", name="<b>Well</b>?")).to_be_visible()
        visitor.press("Yes")
        expect(visitor.page.locator(".explanation")).to_have_text("Not quite. So.")
        assert visitor.drawn("memory/mean")[2] > 0.99
        printed = server.log.read_text()
        visitor.page.close()
    assert f"The class joins at {server.url.replace('localhost', '127.0.0.1')}" in printed
    assert printed.count("█") > 100
    assert "Traceback" not in printed
