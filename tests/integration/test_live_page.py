"""The live page in Chromium, served by a real agent that has seen real stalls."""

import json
import re
import shutil
import sys

import pytest
from browser import open_browser, requested_urls, set_color_scheme, set_viewport
from harness import TARGETS, Api, http_get, marked_line, run_agent, run_watched, wait_for
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from shop import SCRIPT, run_shop

MARKUP_PROCESS = "<u>shop.cjs"
MARKUP_FUNCTION = "<img src=x onerror=document.title=1>"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, api, fragment=""):
        self.driver.get("about:blank")
        self.driver.get_log("browser")
        requested_urls(self.driver)
        self.driver.get(f"http://{api.address}/{fragment}")
        self.wait_for("#connection", "Live")

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """Of the visible matches, read in one step because the page refreshes."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((element) => element.checkVisibility()).map((element) => element.innerText)"""
        return self.driver.execute_script(script, selector)

    def wait_for(self, selector, text):
        wait_for(
            f"'{text}' in {selector}", lambda: any(text in x for x in self.texts(selector)), 30
        )

    def stall_ids(self):
        script = "return [...document.querySelectorAll('#stall-list li')].map((item) => item.id)"
        return [int(x.removeprefix("stall-")) for x in self.driver.execute_script(script)]

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def tab_to(self, selector):
        for _ in range(20):
            self.press(Keys.TAB)
            if self.texts(f"{selector}:focus-within"):
                return
        raise AssertionError(f"Tab never reaches {selector}")


@pytest.fixture(scope="module")
def page():
    with open_browser() as driver:
        yield Page(driver)


def stall_in(shop, function):
    def find():
        ended = (x for x in shop.api.stalls() if x["state"] == "ended" and x["culprit"])
        return next((x for x in ended if x["culprit"]["function"] == function), None)

    return wait_for(f"stall in {function}", find)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Has stalled three times. Its name, and that of one culprit, look like markup."""
    script = shutil.copy(SCRIPT, tmp_path_factory.mktemp("page") / MARKUP_PROCESS)
    with run_shop(script=script) as running:
        running.visit("/block", "/chain", "/markup")
        stall_in(running, MARKUP_FUNCTION)
        yield running


def open_markup_stall(page, shop):
    """By its address, since a loaded machine may add later stalls."""
    page.open(shop.api, f"#stall={stall_in(shop, MARKUP_FUNCTION)['id']}")
    page.wait_for("#flame", MARKUP_FUNCTION)


def test_a_click_on_a_stall_leads_to_its_line(page, shop):
    stall = stall_in(shop, "priceBasket")
    page.open(shop.api)
    page.find(f"#stall-{stall['id']}").click()

    line = f"shop.cjs:{marked_line(SCRIPT, 'block')}"
    page.wait_for("#culprit", "priceBasket")
    assert page.texts("#culprit .location")[0].endswith(line)
    assert page.texts("#advice") == [stall["advice"]]
    page.wait_for("#verdict h3", "CPU work")
    page.wait_for("#verdict .keys", "on the CPU")
    page.wait_for("#flame .culprit", line)
    page.wait_for("#culprit-rows tr", line)

    page.driver.refresh()
    page.wait_for("#culprit", "priceBasket")


def test_the_timeline_and_the_culprits_choose_stalls_too(page, shop):
    open_markup_stall(page, shop)
    page.find("#pause").click()
    index = page.stall_ids().index(stall_in(shop, "waitForStock")["id"])
    script = """const chart = Chart.getChart('timeline');
        const { x, y } = chart.getDatasetMeta(0).data[arguments[0]].getCenterPoint();
        return [x - chart.width / 2, y - chart.height / 2].map(Math.round)"""
    offset = page.driver.execute_script(script, index)
    pointer = ActionChains(page.driver)
    pointer.move_to_element_with_offset(page.find("#timeline"), *offset).click().perform()
    page.wait_for("#verdict h3", "Microtask starvation")

    page.driver.find_element(By.LINK_TEXT, "priceBasket").click()
    page.wait_for("#culprit", "priceBasket")


def test_names_like_tags_stay_text(page, shop):
    open_markup_stall(page, shop)
    for place in ("#culprit", "#stall-list", "#flame", "#culprit-rows"):
        page.wait_for(place, MARKUP_FUNCTION)
    for place in ("#loops h3", "#stall-list", "#verdict .heading", "#culprit", "#culprit-rows"):
        page.wait_for(place, MARKUP_PROCESS)
    assert page.driver.find_elements(By.CSS_SELECTOR, "main img, main u") == []


def test_the_page_asks_only_its_agent_and_logs_no_error(page, shop):
    open_markup_stall(page, shop)
    origins = {re.match(r"[^/]*//[^/]*|.*", url)[0] for url in requested_urls(page.driver)}
    assert origins == {f"http://{shop.api.address}"}
    assert page.driver.get_log("browser") == []
    for link in page.driver.find_elements(By.CSS_SELECTOR, "footer a"):
        assert http_get(link.get_attribute("href"))


def test_the_keyboard_reaches_a_stall_its_flame_graph_and_the_filter(page, shop):
    page.open(shop.api)
    page.tab_to("#stall-list")
    place = page.stall_ids().index(stall_in(shop, "priceBasket")["id"])
    page.press(Keys.HOME, *[Keys.DOWN] * place)
    page.wait_for("#culprit", "priceBasket")

    page.tab_to("#flame")
    page.wait_for("#flame-caption", "all samples")
    for _ in page.texts("#flame button"):
        if "priceBasket" not in page.texts("#flame-caption")[0]:
            page.press(Keys.DOWN)
    page.wait_for("#flame-caption", f"shop.cjs:{marked_line(SCRIPT, 'block')}")

    page.press("/", "no such process")
    page.wait_for("#no-loops", "match the filter")
    assert page.texts("#stall-list li") == []


def contrast(*colors):
    """As WCAG 2 defines it, for two colours written as rgb(R, G, B)."""

    def luminance(color):
        channels = [int(x) / 255 for x in re.findall(r"\d+", color)[:3]]
        linear = [x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(luminance, colors))
    return (lighter + 0.05) / (darker + 0.05)


TEXT_COLORS = """
    const backdrop = (element) => {
      const color = getComputedStyle(element).backgroundColor;
      return color === 'rgba(0, 0, 0, 0)' ? backdrop(element.parentElement) : color;
    };
    return [...document.body.querySelectorAll('*')]
      .filter((x) => x.checkVisibility() && x.firstChild?.nodeType === Node.TEXT_NODE)
      .map((x) => [x.innerText, getComputedStyle(x).color, backdrop(x)]);
"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_readable_and_fits_a_phone(page, shop, scheme, request):
    request.addfinalizer(lambda: set_viewport(page.driver, 0, 0))
    set_color_scheme(page.driver, scheme)
    set_viewport(page.driver, 390, 800)
    open_markup_stall(page, shop)
    background = page.find("body").value_of_css_property("background-color")
    assert (contrast(background, "rgb(0, 0, 0)") < 2) == (scheme == "dark")
    colors = page.driver.execute_script(TEXT_COLORS)
    assert [text for text, *pair in colors if contrast(*pair) < 4.5] == []
    assert page.driver.execute_script("return document.documentElement.scrollWidth") <= 390


def test_a_hang_shows_while_it_lasts(page):
    with run_shop() as hung:
        page.open(hung.api)
        wait_for("page with no alarm", lambda: not page.texts("#stalled-now"))
        hung.visit("/deadlock")
        page.wait_for("#stalled-now", "1 loop stalled now")
        page.wait_for("#loops .stalled", "stalled for")
        page.wait_for("#verdict .heading", "ongoing")
        page.wait_for("#verdict h3", "Blocking call")
        assert page.driver.title.startswith("1 loop stalled now")
        page.find("#pause").click()
        assert (page.driver.title, page.texts("#stalled-now")) == ("loopwatch", [])


def test_many_loops_come_in_pages_and_no_stall_is_lost_between_refreshes(page):
    loops = 40
    with run_watched([sys.executable, TARGETS / "sleepy_loops.py", loops]) as (target, api):
        page.open(api)
        page.wait_for("#page-range", f"6 of {loops}")
        page.find("#next-page").click()
        page.wait_for("#page-range", f"12 of {loops}")
        assert len(page.texts("#loops .loop")) == 6

        def lists_all_of(count):
            kept = json.loads(api.get("/api/v1/stalls"))["stalls"]
            return len(kept) >= count and page.stall_ids() == [x["id"] for x in kept]

        # The page normally reads only the newest 20. These rounds add more than that, then fewer.
        target.go(loops)
        wait_for("first round in the list", lambda: lists_all_of(loops), 30, 0.2)
        target.go(3)
        wait_for("second round in the list", lambda: lists_all_of(loops + 3), 30, 0.2)

        page.press("/", "worker-17")
        page.wait_for("#loops h3", "worker-17")
        assert len(page.texts("#loops .loop")) == 1


def test_empty_then_disconnected_then_back(page, tmp_path):
    api = Api()
    with run_agent(tmp_path, api=api):
        page.open(api, "#stall=7")
        page.wait_for("#no-loops", "No loop is being watched")
        page.wait_for("#no-stalls", "No stalls")
        page.wait_for("#no-culprits", "No stall has been traced")
        assert page.texts("#disconnected") == []
    page.wait_for("#connection", "Disconnected")
    page.wait_for("#disconnected", "The agent does not answer")
    with run_agent(tmp_path, api=api):
        page.wait_for("#connection", "Live")
        assert page.texts("#disconnected") == []
