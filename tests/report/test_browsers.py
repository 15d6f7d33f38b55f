"""The page's layout, theme, printing and Back button, in Chromium and Firefox."""

import base64
import io
import re
import shutil

import pytest
from pypdf import PdfReader
from selenium import webdriver

from tests.support.reports import made_up, written

_SMALLEST_LABEL = """Math.min(...[...document.images].map(image => {
  const svg = atob(image.src.split(",")[1]);
  const sizes = [...svg.matchAll(/font(?:-size)?: (?:\\d+ )?([\\d.]+)px/g)].map(match => +match[1]);
  return Math.min(...sizes) * image.width / +svg.match(/viewBox="0 0 ([\\d.]+)/)[1];
}))"""
_UNFOLD = "document.querySelectorAll('details').forEach(node => node.open = true)"
_ONE = "document.querySelector"
_COLOURS = """[...document.querySelectorAll("h1, td, a, small, .wary, dd")].map(node => {
  let behind = node, colour;
  while (!(colour = getComputedStyle(behind).backgroundColor).startsWith("rgb("))
    behind = behind.parentElement;
  return [getComputedStyle(node).color, colour];
})"""


class Chromium:
    def __init__(self, browser):
        self._page = browser.new_page(color_scheme="dark")
        self.js, self.back, self.close = self._page.evaluate, self._page.go_back, self._page.close

    def open(self, path, width=1280):
        self._page.set_viewport_size({"width": width, "height": 900})
        self._page.goto(path.as_uri())

    def pdf(self):
        return self._page.pdf()


class Firefox:
    def __init__(self):
        binary, driver = (
            shutil.which("firefox-esr") or shutil.which("firefox"),
            shutil.which("geckodriver"),
        )
        if not (binary and driver):
            pytest.skip("firefox and geckodriver are not both on PATH")
        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = binary, True
        options.add_argument("-headless")
        options.set_preference("layout.css.prefers-color-scheme.content-override", 0)  # Dark.
        self._driver = webdriver.Firefox(options, webdriver.FirefoxService(driver))
        self.back, self.close = self._driver.back, self._driver.quit

    def open(self, path, width=1280):
        self._driver.get(path.as_uri())
        self._driver.browsing_context.set_viewport(
            context=self._driver.current_window_handle, viewport={"width": width, "height": 900}
        )

    def js(self, expression):
        return self._driver.execute_script(f"return {expression}")

    def pdf(self):
        return base64.b64decode(self._driver.print_page())


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def tab(request):
    """A browser whose user prefers a dark theme."""
    is_firefox = request.param == "firefox"
    tab = Firefox() if is_firefox else Chromium(request.getfixturevalue("browser"))
    yield tab
    tab.close()


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder, models = (
        tmp_path_factory.mktemp("page"),
        {"a": {"kind": "linear"}, "b": {"kind": "mlp"}},
    )
    study = made_up(
        folder, partition="validation", split={"folds": 2}, models=models, word="18 to 41"
    )
    return written(study, folder)


def luminance(colour):
    channels = (int(part) / 255 for part in re.findall(r"\d+", colour)[:3])
    red, green, blue = (
        c / 12.92 if c < 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def test_on_a_desktop_the_answers_fit_the_first_screen_and_the_detail_is_folded(tab, page):
    tab.open(page)
    assert tab.js("document.querySelector('#answer').getBoundingClientRect().bottom") < 900
    shown = len(tab.js("document.body.innerText").split())
    tab.js(_UNFOLD)
    assert shown < 0.4 * len(tab.js("document.body.innerText").split())


def test_every_link_unfolds_what_it_points_to(tab, page):
    tab.open(page)
    anchors = set(tab.js("[...document.links].map(link => link.hash)"))
    folded = [its for its in anchors if not tab.js(f"{_ONE}('{its}').checkVisibility()")]
    assert len(folded) > 5
    for anchor in folded:
        tab.js(_UNFOLD.replace("true", "false"))
        tab.js(f"location.hash = '{anchor}'")
        assert tab.js(f"{_ONE}('{anchor}').checkVisibility()"), anchor


def test_on_a_phone_labels_are_legible_and_bands_stay_on_one_line(tab, page):
    tab.open(page, 375)
    tab.js(_UNFOLD)
    assert tab.js("[innerWidth, document.documentElement.scrollWidth <= 375]") == [375, True]
    assert 10 < tab.js(_SMALLEST_LABEL) < 15
    lines = """(range => (range.selectNodeContents(document.querySelector('#subgroups td')),
        range.getClientRects().length))(new Range())"""
    assert tab.js(lines) == 1


def test_in_a_dark_theme_all_text_keeps_its_contrast(tab, page):
    tab.open(page)
    pairs = {tuple(map(luminance, pair)) for pair in tab.js(_COLOURS)}
    assert len(pairs) > 3
    assert min((text + 0.05) / (behind + 0.05) for text, behind in pairs) > 4.5


def test_printing_unfolds_the_detail(tab, page):
    tab.open(page)
    text = " ".join(its.extract_text() for its in PdfReader(io.BytesIO(tab.pdf())).pages)
    for words in ("Did anything leak", "Matthews correlation", "What research should come next"):
        assert words.replace(" ", "") in "".join(text.split())
    methods = tab.js(f"{_ONE}('#methods-text p:last-child').textContent")
    assert "".join(methods.split()) in "".join(text.split())


def test_after_the_back_button_the_menu_and_the_counts_agree(tab, page, tmp_path):
    tab.open(page)
    tab.js(
        "(menu => (menu.selectedIndex = 1, menu.dispatchEvent(new "
        "Event('change'))))(document.querySelector('select'))"
    )
    (tmp_path / "elsewhere.html").write_text("<p>Elsewhere")
    tab.open(tmp_path / "elsewhere.html")
    tab.back()
    shown, expected = tab.js("""new Promise(done => setTimeout(() => {
      const views = JSON.parse(document.querySelector('#views').textContent);
      const {moving} = views[document.querySelector('select').selectedIndex];
      const nodes = [...document.querySelectorAll('[data-moving]')];
      const at = document.querySelector('#threshold').value;
      done([nodes.map(n => n.textContent), nodes.map(n => moving[n.dataset.moving][at])]);
    }, 200))""")
    assert shown == expected
