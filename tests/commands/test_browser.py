"""The flame graph, used in Chromium."""
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from support import ksampler

HOSTILE = "<img src=x onerror=\"document.title='hit'\">]]></script>"
FOLDED = f"""app;main;parse;lex 500000
app;main;parse;parse;alloc 100000
app;main;write;alloc 299000
app;main;rare;tiny 10
app;main;rare;other 990
app;{HOSTILE} 100000
"""


@pytest.fixture
def page(browser, folder):
    ksampler("flamegraph", "-o", "out.svg", input=FOLDED)
    browser.get((folder / "out.svg").as_uri())
    yield browser
    assert browser.get_log("browser") == []


def boxes(page, name):
    return page.execute_script(
        "return [...document.querySelectorAll('#frames g')]"
        ".filter((g) => g.firstChild.textContent.startsWith(arguments[0] + ' ('))"
        ".map((g) => g.querySelector('rect'))", name)


def share(page, name):
    widths = [float(boxes(page, label)[0].get_dom_attribute("width")) for label in (name, "all")]
    return round(widths[0] / widths[1], 3)


def text_of(page, name):
    return page.find_element(By.ID, name).get_property("textContent")


def search(page, pattern):
    ActionChains(page).key_down(Keys.CONTROL).send_keys("f").key_up(Keys.CONTROL) \
        .send_keys(pattern).perform()
    return text_of(page, "matched")


def test_zoom_and_reset(page):
    reset = page.find_element(By.ID, "reset")
    assert share(page, "lex") == 0.5 and not reset.is_displayed()
    boxes(page, "parse")[0].click()
    assert share(page, "parse") == 1 and share(page, "lex") == 0.833
    assert boxes(page, "write") == []
    reset.click()
    assert share(page, "lex") == 0.5
    boxes(page, "write")[0].click()
    ActionChains(page).send_keys(Keys.ESCAPE).perform()
    assert share(page, "lex") == 0.5


def test_zoom_reveals_what_was_too_narrow_to_draw(page):
    assert boxes(page, "tiny") == []
    page.execute_script("arguments[0].dispatchEvent(new MouseEvent('click', {bubbles: true}))",
                        boxes(page, "rare")[0])
    assert share(page, "tiny") == 0.01


def test_pointing_shows_the_figures(page):
    ActionChains(page).move_to_element(boxes(page, "write")[0]).perform()
    assert text_of(page, "details") == "write (299,000 samples, 29.90%)"


def test_search_counts_each_sample_once(page):
    assert search(page, "^(parse|alloc)$") == "Matched: 89.90%"
    assert len(page.find_elements(By.CSS_SELECTOR, "#frames .match")) == 4
    assert search(page, "al") == "Matched: 39.90%"
    assert search(page, "(") == "Not a regular expression"
    assert page.find_elements(By.CSS_SELECTOR, "#frames .match") == []


def test_a_hostile_name_stays_text(page):
    boxes(page, HOSTILE)[0].click()
    assert HOSTILE in text_of(page, "frames")
    assert page.find_elements(By.TAG_NAME, "img") == [] and page.title != "hit"


def test_an_inverted_graph_zooms_with_its_root_at_the_top(browser, folder):
    ksampler("flamegraph", "--inverted", "--factor", 2, "--countname", "bytes", "--nametype", "In:",
             "-o", "out.svg", input=FOLDED)
    browser.get((folder / "out.svg").as_uri())
    boxes(browser, "write")[0].click()
    assert boxes(browser, "all")[0].rect["y"] < boxes(browser, "write")[0].rect["y"]
    ActionChains(browser).move_to_element(boxes(browser, "alloc")[0]).perform()
    assert text_of(browser, "details") == "In: alloc (598,000 bytes, 29.90%)"
