"""The web page, used in Chromium."""
import re

import known_profile
import pytest
from known_profile import SERVICES, WEB, Sample
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select
from support import SPLIT, info, ksampler, record, wait_until

HOSTILE = "</script><img src=x onerror=\"document.title='hit'\"><!--"


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        browser.get(path.as_uri())
        wait_until(lambda: browser.execute_script("return Boolean(window.page)"), 30)

    def element(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.element(selector).get_property("textContent")

    def keys(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    @property
    def details(self):
        return self.text("#details").split(" \u00b7 ")[0]

    def rows(self, selector="#functions tbody"):
        return self.browser.execute_script(
            "return [...document.querySelector(arguments[0]).rows]"
            ".map((row) => [...row.cells].map((cell) => cell.firstChild.textContent))", selector)

    def over_graph(self, part, depth):
        """Moves to this part of the graph's width, in the row this far from the bottom."""
        graph = self.element("#graph")
        width, height = graph.size["width"], graph.size["height"]
        return ActionChains(self.browser).move_to_element_with_offset(
            graph, round((part - 0.5) * (width - 40)), height // 2 - 17 - 18 * depth)


@pytest.fixture
def open_page(browser, folder):
    def open_with(*arguments, **options):
        ksampler("flamegraph", "-o", "out.html", *arguments, **options)
        return Page(browser, folder / "out.html")

    yield open_with
    assert browser.get_log("browser") == []


@pytest.fixture
def page(open_page):
    known_profile.write("ksampler.data", SERVICES, lost=7)
    return open_page()


def test_it_says_where_it_came_from_and_needs_nothing_else(page, folder):
    assert all(fact in page.text("#facts") for fact in ("db7", "cpu-clock at 100 Hz", "module"))
    assert page.text("#facts .warning") == "Lost7"
    assert page.browser.execute_script("return performance.getEntriesByType('resource')") == []
    first = (folder / "out.html").read_bytes()
    ksampler("flamegraph", "-o", "out.html")
    assert (folder / "out.html").read_bytes() == first and not re.search(rb"https?:", first)


def test_zoom_with_back_and_forward(page):
    page.over_graph(0.2, 4).perform()
    assert page.details == "parse (300 samples, 30.00%)" and "self: 300" in page.text("#tip")
    page.over_graph(0.2, 3).click().perform()
    page.over_graph(0.8, 4).perform()
    assert page.details == "read (200 samples, 20.00%)"
    for button, expected in (("#back", "all"), ("#forward", "serve (500"), ("#reset", "all")):
        page.element(button).click()
        wait_until(lambda: page.details.startswith(expected), 10)


def test_the_keyboard_is_enough_and_the_address_keeps_the_view(page):
    page.keys(Keys.UP, Keys.RIGHT, Keys.UP, Keys.UP, Keys.ENTER)
    assert page.details == "walk (450 samples, 45.00%)"
    page.browser.refresh()
    wait_until(lambda: page.details.startswith("walk (450"), 10)
    page.keys(Keys.ESCAPE, "r", Keys.DOWN)
    assert page.details == "parse (400 samples, 40.00%)"
    page.keys(Keys.DOWN, Keys.RIGHT)
    assert page.details == "walk (100 samples, 10.00%)"


def test_search_counts_each_sample_once_and_narrows_the_table(page):
    page.keys("/", "walk|parse")
    assert page.text("#matched") == "Matched: 75.00%"
    assert page.rows() == [["40.00%", "40.00%", "parse"], ["35.00%", "45.00%", "walk"]]
    page.keys("(")
    assert page.text("#matched") == "Not a regular expression"


def test_the_table_sorts_and_leads_to_callers_and_callees(page):
    page.element("[data-order=total]").click()
    assert [row[2] for row in page.rows()[:2]] in (["main", "serve"], ["serve", "main"])
    page.element("[data-order=self]").click()
    page.element("#functions tbody tr").click()
    assert page.rows("#callers") == [["30.00%", "serve"], ["10.00%", "walk"]]
    page.element("#callers tr:last-child").click()
    assert page.text("#chosen") == "walk" and page.text("#matched") == "Matched: 45.00%"
    assert page.rows("#callees") == [["15.00%", "walk"], ["10.00%", "parse"]]


def test_a_thread_and_a_range_of_time_can_be_chosen(page):
    threads = Select(page.element("#threads"))
    threads.select_by_visible_text("worker 1 11 (45.00%)")
    assert page.details == "all (450 samples, 100.00%)"
    threads.select_by_value("")
    timeline = page.element("#timeline canvas")
    width = timeline.size["width"]
    ActionChains(page.browser).move_to_element_with_offset(timeline, round(0.305 * width), 0) \
        .click_and_hold().move_by_offset(round(0.19 * width), 0).release().perform()
    assert page.text("#range").startswith("8.0 s to 10.0 s")
    assert page.details.startswith("all (200 ") and ["25.00%", "25.00%", "flush"] in page.rows()
    timeline.send_keys(*[Keys.LEFT] * 10)
    assert page.text("#range").startswith("6.0 s to 8.0 s")
    assert "flush" not in [row[2] for row in page.rows()]


def test_light_and_dark(page):
    def brightness():
        colour = page.element("body").value_of_css_property("background-color")
        return int(re.search(r"\d+", colour)[0])

    assert brightness() > 200
    page.keys("d")
    assert brightness() < 50


def test_hostile_names_stay_text(open_page):
    known_profile.write("ksampler.data", [
        Sample(time, WEB._replace(tid=time, name=HOSTILE), 0, [f"{HOSTILE}@{HOSTILE}"])
        for time in (1, 2)], host=HOSTILE, target=HOSTILE, unit=HOSTILE)
    page = open_page()
    page.element("#functions tbody tr").click()
    page.over_graph(0.5, 2).perform()
    assert page.text("#tip b") == page.text("#chosen") == page.browser.title == HOSTILE
    assert page.browser.find_elements(By.TAG_NAME, "img") == []


def test_folded_text_with_fractions_and_a_very_deep_stack(open_page):
    page = open_page(input="a;b 0.25\n" + "f;" * 20000 + "g 1.5\n")
    assert page.details == "all (1.75 samples, 100.00%)"
    assert not page.element("#timeline").is_displayed()
    assert not page.element("#threads").is_displayed()


def test_record_goes_straight_to_a_page(browser, folder):
    record("-o", "run.html", SPLIT, 0.3)
    page = Page(browser, folder / "run.html")
    assert page.details.startswith(f"all ({info('run.data')['weight']} samples")
    assert "heavy" in [row[2] for row in page.rows()]
