"""The page in Chromium, against the real server, fed by the loop's own output."""

import contextlib
import os
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from nextlook.firmware_iface.events import Gap, Received, Reopened
from nextlook.onboard.base.geo import Place
from nextlook.trainer.console.live import Live
from nextlook.trainer.console.playback import PastFlight
from nextlook.trainer.console.server import PageServer
from tests.support.browser import chromium
from tests.support.crew import SETUP, output
from tests.support.lines import flying

LAPTOP, PHONE = {"width": 1366, "height": 700}, {"width": 360, "height": 740}
MARKUP = "<img src=x onerror=\"document.title='run'\">"
TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_page(browser):
    """Serves a source and opens it. Any script error or request for another host fails the test."""
    with contextlib.ExitStack() as stack:
        troubles = []

        def opened(source=None, viewport=LAPTOP, token=None, path=""):
            sent = []
            server = PageServer(source or Live("the radio", sent.append), token)
            listening = stack.enter_context(contextlib.ExitStack())
            url = f"http://127.0.0.1:{listening.enter_context(server.listening('127.0.0.1', 0))}/"
            page = browser.new_page(viewport=viewport, has_touch=viewport is PHONE)
            stack.callback(page.close)
            page.on("pageerror", troubles.append)
            page.on("request", lambda each: each.url.startswith(url) or troubles.append(each.url))
            page.goto(url + path)
            link = output("jsonl", lambda data: server.take(Received(time.monotonic(), "", data)))

            def advise(time_s, holds_s=600, **changes):
                advice = flying(time_s, 3) | {"expires_s": time_s + holds_s} | changes
                link.advise(advice)
                page.wait_for_selector(f"body[data-time='{time_s:g}']")
                return advice

            return SimpleNamespace(
                page=page, server=server, sent=sent, advise=advise, stop=listening.close, url=url
            )

        yield opened
        assert not troubles


def says(page, selector, words):
    page.locator(selector, has_text=words).first.wait_for()


def photograph(page, name):
    """For looking at every state: NEXTLOOK_SCREENSHOTS=folder pytest tests/trainer/console."""
    if folder := os.environ.get("NEXTLOOK_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def numbers(page):
    shown = [page.inner_text(f"#{name}") for name in ("course", "distance", "height")]
    return [*shown, page.input_value("#coordinates")]


def middle(page, selector):
    box = page.locator(selector).bounding_box()
    return complex(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def place_of(told):
    return Place(told["lat_deg"], told["lon_deg"])


def test_the_pilot_gets_the_leg_and_can_copy_its_end(open_page):
    crew = open_page()
    page = crew.page
    says(page, "#headline", "Waiting for the aircraft")
    photograph(page, "waiting")
    viewpoint = flying()["viewpoint"] | {"alt_m": 25.2, "lat_deg": -34.91234}
    crew.advise(10, viewpoint=viewpoint)
    assert numbers(page) == ["292°", "310", "25", "-34.91234, 138.30432"]
    assert page.inner_text("#height-hint") == "▲ climb 10 m"
    page.context.grant_permissions(["clipboard-read"])
    page.click("#copy")
    assert page.evaluate("navigator.clipboard.readText()") == "-34.91234, 138.30432"
    photograph(page, "flying")


def test_the_map_is_to_scale_and_a_click_designates_what_is_under_it(open_page):
    crew = open_page()
    page, advice = crew.page, crew.advise(10)
    first, second = (place_of(each) for each in advice["contacts"][:2])
    one, two = (middle(page, f"#map [data-id='{number}'] .mark") for number in (1, 2))
    px_per_m = float(page.get_attribute("#map .standoff >> nth=0", "r")) / SETUP["standoff_m"]
    # North is up and east is right, where an offset is north + i·east.
    assert (two - one) * 1j == pytest.approx(first.offset_m(second) * px_per_m, abs=1)

    spot = one + 60 - 40j
    page.mouse.click(spot.real, spot.imag)
    photograph(page, "place-picked")
    page.click("text=Look here")
    says(page, "#answer", "Waiting for the aircraft")
    word, lat, lon = crew.sent[0].decode().replace(",", "").split()
    offset_m = first.offset_m(Place(float(lat), float(lon)))
    assert (word, offset_m * px_per_m) == ("position", pytest.approx(40 + 60j, abs=1.5))
    crew.advise(11, reply={"number": 1, "accepted": False, "text": "too far away"})
    says(page, "#answer[data-level=stop]", "Refused: too far away")
    photograph(page, "refused")

    page.wait_for_timeout(250)
    two = middle(page, "#map [data-id='2'] .mark")
    page.mouse.click(two.real, two.imag)
    page.click("text=Put first")
    says(page, "#answer", "Waiting for the aircraft")
    crew.advise(12, reply={"number": 2, "accepted": True, "text": "working on contact 2"})
    says(page, "#answer[data-level=go]", "Accepted: working on contact 2")
    assert crew.sent[1:] == [b"first 2\n"]

    crew.advise(13, setup=SETUP | {"survey": False}, contacts=advice["contacts"])
    page.click("#contacts [data-id='3']")
    page.wait_for_timeout(250)
    page.click("text=Designate")
    says(page, "#answer", "Waiting for the aircraft")
    assert crew.sent[2:] == [b"contact 3\n"]

    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(350, 330, steps=2)
    before = middle(page, "#map [data-id='1'] .mark")
    page.mouse.move(400, 300)
    page.mouse.up()
    assert middle(page, "#map [data-id='1'] .mark") - before == pytest.approx(50 - 30j, abs=1)
    assert page.is_hidden("#choice")


def test_expired_advice_and_each_dropped_link_take_the_numbers_away(open_page):
    crew = open_page()
    page = crew.page

    def stopped(words, name):
        says(page, "#banner[data-level=stop] #headline", words)
        assert (numbers(page), page.inner_text("#mode")) == (["–", "–", "–", ""], "NOT LIVE")
        photograph(page, name)

    crew.advise(10, holds_s=0.5)
    stopped("link has been silent", "silent")
    crew.advise(1000)
    assert numbers(page)[0] == "292°"
    crew.server.take(Gap(time.monotonic(), "", "disconnected"))
    stopped("The link is down", "unplugged")
    crew.server.take(Reopened(time.monotonic(), ""))
    crew.advise(2000)
    assert page.inner_text("#mode") == "LIVE"
    crew.stop()
    stopped("No contact with the console", "server-gone")


def test_the_page_expires_advice_by_its_own_clock_as_after_a_phone_has_slept(open_page):
    crew = open_page()
    crew.advise(10, holds_s=60)
    woken = """() => {
        const later = Date.now() + 61_000;
        Date.now = () => later;
        document.dispatchEvent(new Event("visibilitychange"));
        return ["headline", "course"].map((id) => document.getElementById(id).textContent);
    }"""
    assert crew.page.evaluate(woken) == ["The advice has expired", "–"]


def test_names_stay_text_and_a_phone_shows_all_without_overflow(open_page):
    crew = open_page(viewport=PHONE)
    page, contacts = crew.page, flying(10, 50)["contacts"]
    ais = {"name": MARKUP, "ship_type": 52, "length_m": 30.0}
    contacts[0] |= {"label": MARKUP, "decision": MARKUP, "ais": ais, "ais_mismatch": MARKUP}
    contacts[1] |= {"decision": "unknown", "unknown_probability": 0.9999}
    contacts[2] |= {"state": "passed_over"}
    far = flying()["viewpoint"] | {"lat_deg": -34.88888, "distance_m": 888.0, "alt_m": 120.0}
    crew.advise(10, warning=MARKUP, note=f"see {MARKUP}", viewpoint=far, contacts=contacts)
    assert page.inner_text("#headline") == MARKUP
    assert page.text_content("#contacts [data-id='1'] .name") == MARKUP
    assert page.text_content("#contacts [data-id='2'] .percent") == "99%"
    assert (page.locator("img").count(), page.title()) == (0, "nextlook console")
    assert page.locator("#map .contact").count() == page.locator("#contacts li").count() == 50
    overflowing = """() => [...document.querySelectorAll("html, #pilot dd, #coordinates")]
        .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.outerHTML)"""
    assert page.evaluate(overflowing) == []
    photograph(page, "phone-warning")
    page.tap("#contacts [data-id='3']")
    photograph(page, "phone-picked")
    page.tap("text=Resume")
    says(page, "#answer", "Waiting")
    assert crew.sent == [b"resume 3\n"]


def test_a_log_plays_and_follows_its_slider(open_page):
    lines = [flying(time_s) for time_s in (1.0, 2.0, 3.0, 30.0)]
    lines[2] |= {"status": "radar_silent", "viewpoint": None, "profile": None}
    page = open_page(PastFlight(((each, None) for each in lines), "log"), path="#t=2").page
    page.wait_for_selector("body[data-time='2']")
    assert (page.inner_text("#mode"), numbers(page)[0]) == ("REPLAY", "292°")
    page.click("#play")
    says(page, "#headline", "The radar is silent")
    photograph(page, "log-fault")
    page.fill("#slider", "20")
    says(page, "#headline", "The advice has expired")
    page.press("#slider", "End")
    page.wait_for_selector("body[data-time='30']")
    page.click("#contacts [data-id='1']")
    assert page.locator("#orders button").all_inner_texts() == ["Close"]


def test_the_token_is_asked_for_once_and_leaves_the_address(open_page):
    crew = open_page(viewport=PHONE, token=TOKEN)
    page = crew.page
    photograph(page, "locked")
    page.fill("[name=token]", TOKEN)
    page.click("text=Open")
    crew.advise(10)
    assert page.url == crew.url
    page.reload()
    says(page, "#mode", "LIVE")


def test_another_page_in_the_same_browser_cannot_give_an_order(open_page, browser):
    crew = open_page()
    crew.advise(10)
    # A second server of our own stands for the other site. Its stylesheet's tab runs the attempts.
    other = open_page(path="console.css")
    page = browser.new_page(bypass_csp=True)
    page.goto(other.url + "console.css")
    attempts = """async (url) => {
        const body = JSON.stringify({ line: "restart" });
        const json = { "Content-Type": "application/json" };
        for (const options of [{ mode: "no-cors" }, { headers: json }]) {
            await fetch(url + "command", { method: "POST", body, ...options }).catch(() => {});
        }
        return fetch(url + "view").then(() => "read", () => "refused");
    }"""
    assert (page.evaluate(attempts, crew.url), crew.sent) == ("refused", [])
    # From its own origin, the same code does get through.
    page.goto(crew.url + "console.css")
    assert (page.evaluate(attempts, crew.url), crew.sent) == ("read", [b"restart\n"])
    page.close()
