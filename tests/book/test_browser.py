"""The built site and JupyterLab, in Chromium."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urldefrag

import pytest
from playwright.sync_api import expect, sync_playwright
from skimage import data, io

from sparsebook.publishing.course import copy_course
from sparsebook.storage import course_folder

pytestmark = pytest.mark.browser

COURSE = course_folder()
SITE = COURSE / "_build/html"
PAGES = [
    f"{p.parent.name}/{p.stem}.html"
    for p in sorted([*COURSE.glob("notebooks/*.py"), *COURSE.glob("docs/*.md")])
]
PHONE = {"width": 360, "height": 740}
SECONDS = 1000


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "Install Chromium, or name it in the variable CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    """The site's address, under a sub-path."""
    assert SITE.exists(), "Run `make book` first."
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE.parent))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/html/"
    server.shutdown()


@pytest.mark.parametrize("name", PAGES)
def test_page_is_whole_and_self_contained_and_its_sliders_work_on_a_phone(browser, site, name):
    faults = []
    with browser.new_context(viewport=PHONE) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("response", lambda reply: reply.ok or faults.append(reply.url))
        page.route(
            lambda url: not url.startswith(site),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        page.goto(site + name)
        page.evaluate("window.MathJax?.startup?.promise")
        size = page.evaluate(
            "performance.getEntries().reduce((sum, e) => sum + (e.decodedBodySize ?? 0), 0)"
        )
        assert size < 3e6
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert page.locator("mjx-merror").count() == 0
        assert page.locator("article .math:not(:has(mjx-container))").count() == 0
        assert page.locator("article img:not([alt]), article img[alt='']").count() == 0

        for link in set(page.eval_on_selector_all("a[href]", "links => links.map(a => a.href)")):
            if link.startswith(site):
                address, anchor = urldefrag(link)
                target = SITE / unquote(address.removeprefix(site))
                assert target.exists() and (
                    not anchor or f'id="{anchor}"' in target.read_text("utf-8")
                ), link

        for figure in page.locator(".sb-figure:has(.sb-controls)").all():
            picture = figure.locator("img")
            for slider in figure.locator("input").all():
                assert slider.bounding_box()["width"] > 200
                slider.press("Home")
                seen = {picture.get_attribute("src")}
                for _ in range(int(slider.get_attribute("max"))):
                    slider.press("ArrowRight")
                    seen.add(picture.get_attribute("src"))
                assert len(seen) > 1, slider.get_attribute("aria-label")
                assert all((SITE / "notebooks" / frame).exists() for frame in seen)
                slider.evaluate(
                    "s => { s.value = s.defaultValue; s.dispatchEvent(new Event('input')) }"
                )
    assert not faults


def test_without_javascript_a_still_remains(browser, site):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(site + "notebooks/04_sparse_coding.html")
        figure = page.locator(".sb-figure:has(.sb-controls)").first
        expect(figure.locator("input").first).to_be_disabled()
        expect(figure.locator("img")).to_be_visible()
        assert figure.locator("img").evaluate("picture => picture.naturalWidth") > 0


def test_the_contents_and_the_search_open_on_a_phone(browser, site):
    with browser.new_context(viewport=PHONE) as context:
        page = context.new_page()
        page.goto(site + "index.html")
        page.locator(".primary-toggle:visible").click()
        page.locator("a:visible", has_text="3. The LogDet").click(timeout=5 * SECONDS)
        page.wait_for_url("**/03_*")
        page.locator(".bd-header-article .search-button__button").click()
        expect(page.locator("input[type=search]:visible")).to_have_count(1)


def test_search_and_the_ledger_find_the_chapters(browser, site):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(site + "search.html?q=MAXDET")
        expect(page.locator("#search-results")).to_contain_text("Sparse coding of covariances")
        page.goto(site + "docs/claims.html")
        recorded = sum(
            path.read_text("utf-8").count("<strong>Claim, ")
            for path in SITE.glob("notebooks/*.html")
        )
        assert page.locator(".sb-box").count() == recorded > 0


@pytest.fixture
def lab(tmp_path):
    """The address of `sparsebook lab`, running on a student's copy."""
    copy_course(tmp_path / "course", student=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = [
        *(
            "--no-browser",
            "--allow-root",
            "--expose-app-in-browser",
            "--ip=127.0.0.1",
            f"--port={port}",
        ),
        *(
            "--IdentityProvider.token=test",
            "--LabApp.news_url=",
            "--LabApp.extension_manager=readonly",
        ),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    server = subprocess.Popen(
        [sys.executable, "-c", "from sparsebook.cli import main; main()", "lab", "--", *options],
        cwd=tmp_path / "course",
        env=os.environ | {"JUPYTER_CONFIG_DIR": str(tmp_path / "settings")},
        start_new_session=True,
    )
    for _ in range(240):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                break
        time.sleep(0.5)
    yield f"http://127.0.0.1:{port}"
    os.killpg(server.pid, signal.SIGTERM)
    server.wait(60)


def test_in_jupyterlab_a_slider_redraws_and_an_upload_is_drawn(browser, lab, tmp_path):
    with browser.new_context(viewport={"width": 1200, "height": 12000}) as context:
        page = context.new_page()
        page.set_default_timeout(120 * SECONDS)
        page.goto(f"{lab}/?token=test")
        page.wait_for_url("**/notebooks/01_*.ipynb*")
        page.goto(f"{lab}/lab/tree/notebooks/02_region_covariances.ipynb?reset")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext"
            "?.session?.kernel?.status === 'idle'"
        )
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        assert (
            page.locator(".jp-RenderedText[data-mime-type$='stderr']:has-text('Error')").count()
            == 0
        )
        expect(page.get_by_text("Not attempted yet")).to_have_count(3, timeout=60 * SECONDS)
        assert page.locator(".jp-RenderedMarkdown mjx-container").count() > 10

        figure = page.locator(".sb-live").first
        before = figure.locator("img").get_attribute("src")
        figure.locator(".noUi-handle").first.press("ArrowRight")
        expect(figure.locator("img")).not_to_have_attribute("src", before, timeout=30 * SECONDS)
        expect(figure).to_contain_text("grass")

        io.imsave(tmp_path / "cat.png", data.chelsea())
        box = page.locator(".sb-upload")
        with page.expect_file_chooser() as chooser:
            box.get_by_text("Upload photo").click()
        chooser.value.set_files(tmp_path / "cat.png")
        expect(box.locator("input[type=text]")).to_have_value("cat.png", timeout=30 * SECONDS)
        box.get_by_text("Run").click()
        expect(box.locator("img")).to_be_visible(timeout=30 * SECONDS)
