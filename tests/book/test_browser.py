"""The built site's pages, in Chromium."""

import json
import re
from functools import cache
from urllib.parse import unquote, urldefrag

import pytest
from playwright.sync_api import expect

from sparsebook.publishing.ledger import TIMING_NOTE
from sparsebook.storage import course_folder

pytestmark = pytest.mark.browser

COURSE = course_folder()
PAGES = [
    f"{p.parent.name}/{p.stem}.html"
    for p in sorted([*COURSE.glob("notebooks/*.py"), *COURSE.glob("docs/*.md")])
]
LEARNING = "notebooks/05_dictionary_learning.html"


def visit(page, address):
    page.goto(address)
    page.evaluate("window.MathJax?.startup?.promise")


@cache
def anchors(path):
    return set(re.findall(r'id="(.*?)"', path.read_text("utf-8")))


@pytest.mark.parametrize("name", PAGES)
def test_page_is_whole_and_light_and_its_sliders_work_on_a_phone(page, site, built, name):
    visit(page, site + name)
    loaded = page.evaluate("performance.getEntries().map(e => [e.name, e.decodedBodySize ?? 0])")
    assert sum(size for _, size in loaded) < 2.7e6
    assert not [address for address, _ in loaded if re.search("python/|passages", address)]
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert page.locator("mjx-merror, article .problematic").count() == 0
    assert page.locator("article .math:not(:has(mjx-container))").count() == 0
    assert page.locator("article img:not([alt]), article img[alt='']").count() == 0
    # An equation shows its start, and says so if it does not show its end.
    assert not page.evaluate("""[...document.querySelectorAll("article div.math")].filter(block => {
        const outer = block.getBoundingClientRect()
        const inner = block.querySelector("mjx-c").getBoundingClientRect()
        const cut = block.scrollWidth > block.clientWidth + 2
        return inner.left < outer.left - 1 || cut !== block.classList.contains("sb-scrolls")
    }).map(block => block.textContent)""")

    for link in set(page.eval_on_selector_all("a[href]", "links => links.map(a => a.href)")):
        if link.startswith(site):
            address, anchor = urldefrag(link)
            target = built / unquote(address.removeprefix(site))
            assert target.exists() and (not anchor or anchor in anchors(target)), link

    for figure in page.locator(".sb-figure:has(.sb-controls)").all():
        picture, panel = figure.locator("img"), figure.locator(".sb-controls")
        frames, lines = (json.loads(panel.get_attribute(f"data-{n}")) for n in ("frames", "lines"))
        assert all((built / "notebooks" / frame).exists() for frame in frames)
        shown, inches = picture.bounding_box()["width"], int(picture.get_attribute("width")) / 105
        assert shown / (inches * 72) * 9.5 > 11  # pixels of 9.5-point text
        expect(figure.get_by_text("Swipe sideways")).to_be_visible(visible=shown > 390)
        for key, frame in (("Home", 0), ("End", -1)):
            for slider in figure.locator("input").all():
                assert slider.bounding_box()["width"] > 200
                slider.press(key)
            assert picture.get_attribute("src") == frames[frame]
            assert figure.locator(".sb-line").text_content() == lines[frame]
        assert len(set(frames)) > 1


def test_a_slider_fetches_ahead_and_says_when_a_frame_is_late_or_lost(page, site):
    held = []
    visit(page, site + LEARNING)
    figure = page.locator(".sb-figure:has(.sb-controls)").last
    slider, status = figure.locator("input").last, figure.locator(".sb-status")
    page.route("**/frames/*", lambda route: held.append(route))
    start = figure.locator("img").get_attribute("src")
    frames = set(json.loads(figure.locator(".sb-controls").get_attribute("data-frames"))) - {start}
    with page.expect_request(lambda request: request.url.endswith(tuple(frames))):
        slider.focus()
    slider.press("End" if slider.input_value() == "0" else "Home")
    expect(status).to_contain_text("Loading")
    expect(figure.locator("img")).to_have_css("opacity", "0.15")
    page.route("**/frames/*", lambda route: route.abort())
    for route in held:
        route.abort()
    expect(status).to_contain_text("could not be loaded")
    expect(figure.locator("img")).to_be_hidden()
    page.unroute("**/frames/*")
    slider.dispatch_event("input")
    expect(figure).to_have_attribute("data-state", "ready")


def test_a_table_says_when_it_hides_columns(page, site):
    visit(page, site + "docs/papers.html")
    expect(page.locator(".sb-scrolls table").first).to_be_visible()
    page.set_viewport_size({"width": 1600, "height": 900})
    expect(page.locator(".sb-scrolls")).to_have_count(0)


def test_without_javascript_a_still_and_the_exercises_remain(browser, site):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(site + LEARNING)
        figure = page.locator(".sb-figure:has(.sb-controls)").first
        expect(figure.locator("input").first).to_be_disabled()
        expect(figure.locator("img")).to_be_visible()
        assert figure.locator("img").evaluate("picture => picture.naturalWidth") > 0
        page.goto(site + "notebooks/15_power_law.html")
        expect(page.locator(".tag_answer").first).to_be_visible()


def test_the_drawers_close_after_a_choice_and_the_search_opens(page, site):
    page.goto(site + "index.html")
    page.locator(".primary-toggle:visible").click()
    page.locator("a:visible", has_text="3. The LogDet").click()
    page.wait_for_url("**/03_*")
    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog[open] a", has_text="Takeaways").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#takeaways h2")).to_be_in_viewport()
    page.locator(".bd-header-article .search-button__button").click()
    expect(page.locator("input[type=search]:visible")).to_have_count(1)


@pytest.mark.parametrize(
    ("query", "address"),
    [
        ("equation (15)", f"{LEARNING}#equation-15"),
        ("eq. 15", f"{LEARNING}#equation-15"),
        ("choosing lambda", "notebooks/13_choosing_lambda.html#"),
        ("MAXDET", "notebooks/04_sparse_coding.html#"),
        ("sparse_code", "docs/api_spd.html#sparsebook.spd.sparse_code"),
    ],
)
def test_search_finds_the_place_and_shows_no_tex(page, site, query, address):
    page.goto(f"{site}search.html?q={query}")
    expect(page.locator(".search-summary")).to_contain_text("found", timeout=30_000)
    best = page.eval_on_selector_all("#search-results a", "links => links.map(a => a.href)")[:3]
    assert any(link.startswith(site + address) for link in best)
    assert "\\" not in page.locator("#search-results").inner_text()


@pytest.mark.parametrize(
    ("name", "link"),
    [("papers", "#equation-15"), ("papers", "#claim-"), ("claims", "#claim-")],
)
def test_a_link_from_the_papers_pages_lands_on_its_target(page, site, name, link):
    visit(page, f"{site}docs/{name}.html")
    page.locator(f"article a[href*='{LEARNING}{link}']").last.click()
    page.wait_for_url(f"**/{LEARNING}#*")
    page.wait_for_load_state()
    page.evaluate("MathJax.startup.promise")
    expect(page.locator(":target")).to_be_in_viewport()


def test_the_committed_ledger_and_map_hold_the_built_verdicts(built):
    def verdicts(path):
        found = re.findall(r"\]\((\S+#claim-\S+)\): (.*?)\*\*(.*)", path.read_text("utf-8"))
        return {link: None if TIMING_NOTE in rest else verdict for link, verdict, rest in found}

    def mapped(path):
        found = re.findall(r"\[([\w ]+)\]\((\S+?#claim-\S+?)\)", path.read_text("utf-8"))
        return {link: fresh.get(link) and verdict for verdict, link in found}

    fresh = verdicts(built / "_sources/docs/claims.md")
    chapters = "".join(path.read_text("utf-8") for path in built.glob("notebooks/*.html"))
    assert len(fresh) == chapters.count("<strong>Claim, ") > 0
    assert mapped(built / "_sources/docs/papers.md") == fresh
    advice = "run `sparsebook build --update-ledger`"
    assert verdicts(COURSE / "docs/claims.md") == mapped(COURSE / "docs/papers.md") == fresh, advice


def test_a_dark_page_prints_in_black_and_without_folded_bars(page, site):
    page.emulate_media(color_scheme="dark")
    visit(page, site + LEARNING)
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.emulate_media(media="print")
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    colour = page.locator("article section > p").first.evaluate("p => getComputedStyle(p).color")
    assert max(map(int, re.findall(r"\d+", colour))) < 80
    assert page.locator("article details:not([open]):visible").count() == 0
    page.emulate_media(media="screen")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_the_reference_keeps_fields_apart_and_links_to_the_source(page, site):
    visit(page, site + "docs/api_spd.html")
    expect(page.locator(".sb-summary")).to_contain_text("spd.updates.parallel_sum_update")
    learner = page.locator("dl:has(> [id='sparsebook.spd.DictionaryLearning'])")
    expect(learner.locator("strong", has_text=re.compile("^atoms_$"))).to_have_count(1)
    expect(learner.locator("a[href*='06_online_learning']").first).to_be_visible()
    expect(learner.locator(".field-list").first).to_contain_text("Attributes")
    code = page.locator("dl:has(> [id='sparsebook.spd.SparseCode'])")
    expect(code.locator("li:has(strong:text-is('gap'))")).to_contain_text("objective")
    expect(page.locator(".method > dt:not(:has(.viewcode-link))")).to_have_count(0)
    learner.get_by_text("[source]").first.click()
    expect(page.locator(":target")).to_contain_text("class DictionaryLearning")
