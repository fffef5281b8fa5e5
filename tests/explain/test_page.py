"""The page, in Chromium."""

import pytest
from IPython.core.formatters import DisplayFormatter

from memreattn.escaping import plain
from tests.explain.browser import CHROMIUM, open_tab
from tests.explain.conftest import DOG, HOSTILE, QUERY, SCRIPTS

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")

OPACITY = "mark => [mark.textContent, Number(getComputedStyle(mark).backgroundColor.match(/\\/ (.*)\\)/)?.[1] ?? 1)]"


@pytest.fixture(scope="module")
def tab():
    with open_tab(viewport={"width": 1000, "height": 800}) as opened:
        yield opened


def test_the_file_shows_everything_and_asks_for_nothing(tab, explanation, tmp_path):
    explanation.save(path := tmp_path / "why.html")
    requests, complaints = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.goto(path.as_uri())
    assert (requests, complaints, tab.title()) == ([path.as_uri()], [], QUERY)
    assert tab.locator(".words").all_inner_texts() == [one.hit.text for one in explanation.hits]
    for card, one in zip(tab.locator("article").all(), explanation.hits, strict=True):
        assert f"rank {one.rank_before_reattn} before ReAttn, {one.rank} after" in card.inner_text()
        shown = [float(value) for value in card.locator("dd:last-child").all_inner_texts()]
        assert shown == pytest.approx([one.hit.score, *one.parts.values()], abs=0.0051)
    pins = sorted(tab.locator(".timeline .rank").all(), key=lambda pin: pin.bounding_box()["x"])
    in_order = sorted(explanation.hits, key=lambda one: one.hit.position)
    assert [int(pin.inner_text()) for pin in pins] == [one.rank for one in in_order]


def test_more_attention_is_a_deeper_shade(tab, explanation):
    tab.goto("about:blank")
    tab.set_content(explanation.html())
    marks = tab.locator(".words", has_text=DOG).locator("mark").evaluate_all(f"marks => marks.map({OPACITY})")
    attended = [word for word in explanation.hits[0].words if word.attention > 0]
    assert [text for text, _ in marks] == [word.text for word in attended]
    shades = [shade for _, (_, shade) in sorted(zip(attended, marks, strict=True), key=lambda pair: pair[0].attention)]
    assert shades == sorted(shades) and shades[0] < shades[-1]


def test_arabic_runs_from_the_right(tab, explanation):
    tab.set_content(explanation.html())
    direction = "words => getComputedStyle(words).direction"
    assert [tab.locator(".words", has_text=text).evaluate(direction) for text in SCRIPTS] == ["ltr", "rtl"]


def test_stored_text_stays_text_in_a_file_and_in_a_notebook(tab, hostile):
    in_a_notebook = DisplayFormatter().format(hostile)[0]["text/html"]  # This has no policy to fall back on.
    for html in in_a_notebook, hostile.html():
        tab.goto("about:blank")
        tab.set_content(html)
        assert tab.locator("script, img, [onmouseover]").count() == 0
        assert tab.evaluate("window.ran") is None
        assert tab.locator("h1").text_content() == plain(HOSTILE)
        assert tab.locator(".words").all_text_contents() == [plain(one.hit.text) for one in hostile.hits]


def test_a_notebook_keeps_its_own_looks(tab, explanation):
    looks = "all => all.map(one => getComputedStyle(one)).map(style => [style.font, style.color, style.margin])"
    own = "<div id=own><h1>Title</h1><p class='words rank'>Text <mark>marked</mark></p></div>"
    tab.set_content(own)
    before = tab.locator("body, #own *").evaluate_all(looks)
    tab.set_content(own + explanation._repr_html_())
    assert tab.locator("body, #own *").evaluate_all(looks) == before


def test_it_fits_a_phone(tab, hostile):
    tab.set_viewport_size({"width": 360, "height": 800})
    tab.set_content(hostile.html())
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
