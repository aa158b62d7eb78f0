"""The flame graph, in Chromium, as a user points at it, clicks and types."""

import itertools

import browser
import pytest
import support
import synthetic
from synthetic import sample

ROW_HEIGHT, MARGIN = 19, 8
ESCAPE = "Escape", 27


class Graph(browser.Browser):
    """A place is a row, counted from "all", and a share of the width."""

    def locate(self, row, share):
        canvas = self.rectangle("graph")
        inset = MARGIN + (row + 0.5) * ROW_HEIGHT
        is_inverted = self.evaluate("document.getElementById('invert').ariaPressed") == "true"
        y = canvas["top"] + inset if is_inverted else canvas["bottom"] - inset
        return canvas["left"] + share * canvas["width"], y

    def name_at(self, row, share):
        self.move(*self.locate(row, share))
        return self.text("tooltip-name")

    def color_at(self, row, share):
        (x, y), canvas = self.locate(row, share), self.rectangle("graph")
        pixel = f"getImageData({x - canvas['left']}, {y - canvas['top']}, 1, 1)"
        return self.evaluate(f"[...document.getElementById('graph').getContext('2d').{pixel}.data]")

    def search(self, text):
        self.evaluate("document.activeElement.blur()")
        self.press("/")
        self.type(text)
        return self.text("matched")

    def choose_next(self, name):
        self.evaluate(f"document.getElementById('{name}').focus()")
        self.press("ArrowDown", 40)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    instance = Graph(support.need("chromium"), tmp_path_factory.mktemp("chromium"))
    yield instance
    instance.close()


@pytest.fixture
def graph(chromium):
    yield chromium
    assert not chromium.seen("Runtime.exceptionThrown")
    assert len(chromium.seen("Network.requestWillBeSent")) == 1, "the page is not self-contained"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    samples = [
        sample("main draw f(int)", 30),
        sample("main parse f(int)", 10),
        sample("main parse k:read", 20),
        synthetic.Sample((synthetic.JIT_ADDRESS,), 20_000_000, "helper", tid=101),
        sample("", 20, comm="helper", tid=101, is_broken=True),
        sample("fault", 3, event="page-faults"),
    ]
    return synthetic.write(tmp_path_factory.mktemp("page"), samples).export("out.html")


def test_tooltips(graph, page):
    graph.open(page)
    assert graph.text("summary") == "cpu-clock · 5 samples · 100.00 ms"
    assert [graph.name_at(row, 0.1) for row in range(6)] == [
        *("all", "app", "main", "draw", "f(int)", None)
    ]
    assert graph.name_at(2, 0.7) == "[file missing]"
    assert graph.name_at(3, 0.5) == "parse"
    assert graph.text("tooltip-weight") == "Total: 30.00 ms (30.00%)\nSelf: 0.00 ms (0.00%)"
    assert graph.text("tooltip-place").endswith("test.data.so")


def test_zoom(graph, page):
    graph.open(page)
    for zoom_out in lambda: graph.press(*ESCAPE), lambda: graph.click_on("reset"):
        graph.click(*graph.locate(3, 0.5))
        assert [graph.name_at(4, share) for share in (0.3, 0.4, 0.99)] == ["f(int)", "read", "read"]
        zoom_out()
        assert graph.name_at(1, 0.99) == "helper"


def test_search(graph, page):
    graph.open(page)
    assert graph.search("^(main|parse)$") == "60.00% matched"
    assert graph.search("F(int") == graph.search("f(int)") == "40.00% matched"
    assert graph.color_at(4, 0.25) == [0xE8, 0x79, 0xF9, 255] != graph.color_at(3, 0.25)
    assert graph.search("absent") == "0.00% matched"


def test_inverted(graph, page):
    graph.open(page)
    graph.click_on("invert")
    assert [graph.name_at(row, 0.35) for row in (1, 2, 3)] == ["f(int)", "parse", "main"]
    assert graph.text("tooltip-weight") == "Total: 10.00 ms (10.00%)"


def test_choice_of_thread_and_event(graph, page):
    graph.open(page)
    graph.choose_next("thread")
    assert graph.name_at(1, 0.99) == "app"
    graph.choose_next("thread")
    assert graph.name_at(1, 0.01) == "helper"
    graph.choose_next("event")
    assert graph.name_at(2, 0.5) == "fault"
    assert graph.text("summary").endswith("3,000,000 page-faults")


def test_kinds_of_frame_have_their_colours(graph, page, inlined):
    graph.open(page)
    user, kernel, jit = graph.color_at(3, 0.25), graph.color_at(4, 0.55), graph.color_at(2, 0.95)
    assert [color.index(max(color[:3])) for color in (user, jit, kernel)] == [0, 1, 2]
    graph.open(inlined.export("out.html"))
    outer, leaf = graph.color_at(3, 0.5), graph.color_at(5, 0.5)
    assert outer[1] < 200 < leaf[1]
    assert graph.name_at(5, 0.5) == "leaf" and graph.text("tooltip-place").startswith("inlined")


def test_hostile_names_stay_text(graph, hostile):
    graph.open(hostile.export("out.html"))
    count = len(synthetic.HOSTILE)
    shown = {graph.name_at(3, (index + 0.5) / count) for index in range(count)}
    assert shown == set(synthetic.HOSTILE.values())
    assert graph.text("title") == r"<i>\x1b\x0a.data"
    assert graph.evaluate("document.querySelectorAll('img, b, h1 *, script').length") == 2


def test_no_samples(graph, tmp_path):
    graph.open(synthetic.write(tmp_path, []).export("out.html"))
    graph.click_on("invert")
    assert graph.text("summary") == "0 samples" and graph.name_at(0, 0.5) == "all"


def test_work_follows_the_screen_at_100_000_stacks(graph, tmp_path):
    stacks = itertools.product(*([f"{letter}{i}" for i in range(10)] for letter in "abcde"))
    graph.open(synthetic.write(tmp_path, [synthetic.Sample(s) for s in stacks]).export("out.html"))
    assert graph.evaluate("view.rows.flat().length") < 5000
    assert graph.search("^e3$") == "10.00% matched"
    for row in 2, 3, 4:
        graph.click(*graph.locate(row, 0.55))
    assert graph.name_at(6, 0.035) == "e3"
    graph.click_on("invert")
    assert graph.evaluate("view.rows.flat().length") < 5000
