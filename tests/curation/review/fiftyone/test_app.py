"""`stokehold review`, used through its page in Chromium."""

import json
import os
import re
import select
import shutil
import signal
import socket
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect, sync_playwright
from pycocotools import mask

from curation import dataset
from curation.dataset import Box, Record
from curation.review import decisions
from stokehold.model_files import READY
from stokehold.review.detectors import CachedDetector
from stokehold.workspace import scaffold
from stokehold.workspace.paths import RELATIVE
from training.inference.detections import Detections, save_predictions

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")

PATIENCE_S = 120
# Keeps the messages, which fade sooner than a busy machine may look, and counts the open requests.
WATCH_PAGE = """
window.messages = [];
new MutationObserver((changes) => messages.push(
    ...changes.flatMap((change) => [...change.addedNodes]).map((node) => node.textContent ?? "")
        .filter((text) => /^(Saved|Undone|Unchanged|Not saved):/.test(text))
)).observe(document, {childList: true, subtree: true});

window.requests = 0;
const fetchAsEver = fetch;
window.fetch = (...request) => (requests++, fetchAsEver(...request).finally(() => requests--));
"""
FIRST_TILE = """(tiles) => tiles
    .map((tile) => [tile.getBoundingClientRect(), tile.innerText])
    .sort(([one], [other]) => Math.round(one.y - other.y) || one.x - other.x)[0]?.[1] ?? ""
"""
FLAME, NEAR_FLAME, LAMP = (80, 60, 200, 180), (84, 66, 204, 176), (240, 20, 300, 60)
SILHOUETTE = np.zeros((240, 320), np.uint8, order="F")
SILHOUETTE[60:180, 80:200] = 1
MASK = {"size": [240, 320], "counts": mask.encode(SILHOUETTE)["counts"].decode()}
BOXED = {"boxes": (Box("fire", FLAME),), "labelled": ("fire",)}
# Each image's labels, and what the model finds in it.
IMAGES = {
    **dict.fromkeys(("fire1", "fire2", "fire3", "fire4"), (BOXED, [NEAR_FLAME])),
    "lamp": (BOXED, [NEAR_FLAME, LAMP]),
    "hidden": ({"labelled": ("fire",)}, [FLAME]),
    "clear": ({"labelled": ("fire",)}, []),
    "unboxed": ({"present": ("fire",)}, [FLAME]),
    "bare": ({}, []),
    "render": (
        {**BOXED, "boxes": (Box("fire", FLAME, {"kind": "pool", "difficult": True}, MASK),), "view": "room"},
        [],
    ),
}


def make_workspace(root, images=IMAGES, predicted=True):
    scaffold.create(root, "smoke")
    params = root / "params.yaml"
    params.write_text(params.read_text().replace("sources: {}", "sources: {web: {}}"))
    folder, records = root / "data/ingested/web", []
    for each in (folder / "images", root / "data/sources/web"):
        each.mkdir(parents=True)
    for number, (name, (labels, _)) in enumerate(images.items()):
        picture = Image.new("RGB", (320, 240), (30, 40 + 10 * number, 70))
        ImageDraw.Draw(picture).ellipse(FLAME, "orange")
        picture.save(path := folder / f"images/{name}.jpg")
        records.append(Record(name, path, 320, 240, "web", name, **labels))
    picture.save(root / "data/sources/web/copy.jpg")
    copy = {"kind": "duplicate", "file": "copy.jpg", "reason": "a copy of fire1.jpg"}
    dataset.save(folder, records, {"problems": [copy]})
    if predicted:
        found = {
            name: Detections(np.reshape(boxes, (-1, 4)), np.full(len(boxes), 0.9), np.zeros(len(boxes), int))
            for name, (_, boxes) in images.items()
        }
        cache = CachedDetector(READY, None, root / RELATIVE.review_state / "predictions").cache
        save_predictions(cache, found, {"thresholds": {"fire": 0.5}})
    return root


class Review:
    """One workspace's command, and a person at its page."""

    def __init__(self, root, port, browser, until, **environment):
        self.root, self.port, self.until, self.environment = root, port, until, environment
        self.browser, self.page, self.log = browser, None, root.with_suffix(".log")

    def start(self):
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                ["stokehold", "review", "--port", str(self.port), "--no-browser"],
                cwd=self.root,
                env=os.environ | self.environment,
                stdout=log,
                stderr=log,
            )

    def visit(self):
        self.until(lambda: "Ctrl-C stops" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.url = re.search(r"images are at (\S+)", self.log.read_text())[1]
        self.go(self.url)

    def go(self, url):
        if self.page:
            self.page.close()
        self.page = self.browser.new_page(viewport={"width": 1440, "height": 850})
        self.page.set_default_timeout(PATIENCE_S * 1000)
        self.page.add_init_script(WATCH_PAGE)
        with self.page.expect_response("**/operators/execute/generator"):
            self.page.goto(url)
        self.part("looker").first.wait_for()

    def stop(self):
        """With the page still open, as a person would."""
        self.process.send_signal(signal.SIGTERM)
        try:
            assert self.process.wait(PATIENCE_S) == 0
        finally:
            with suppress(psutil.NoSuchProcess):
                self.process.kill()
        assert "Traceback" not in self.log.read_text()

    def part(self, name):
        return self.page.locator(f"[data-cy='{name}']:visible")

    def tile(self, name):
        if not (box := self.part("checkbox-file").locator("input")).is_checked():
            box.check()
        return self.part("fo-grid").locator("[data-cy=looker]", has_text=f"{name}.jpg")

    def select(self, *names):
        for name in names:
            self.tile(name).hover()
            self.tile(name).click(position={"x": 12, "y": 12})
            expect(self.tile(name).locator("input")).to_be_checked()

    @contextmanager
    def opened(self, name, mode="explore"):
        self.tile(name).click()
        self.part(mode).click()
        self.part("lighter-sample-renderer-canvas" if mode == "annotate" else "sidebar-entry-file").wait_for()
        if mode == "explore":
            self.part("modal-looker-container").locator("canvas[canvas-loaded=true]").wait_for()
        yield
        self.close()

    def close(self):
        if self.part("modal-content").count():
            self.page.mouse.click(10, 400)
            self.part("modal-content").wait_for(state="hidden")

    def point(self, x, y):
        """Where a pixel of the open image is on the page."""
        frame = self.part("sample-canvas").bounding_box()
        scale = min(frame["width"] / 320, frame["height"] / 240)
        return frame["x"] + frame["width"] / 2 + (x - 160) * scale, frame["y"] + frame["height"] / 2 + (
            y - 120
        ) * scale

    def pick(self, x, y, field):
        """The image is redrawn after each decision, so wait for that field's box to be there."""

        def hovering():
            self.page.mouse.move(*self.point(x - 3, y))
            self.page.mouse.move(*self.point(x, y), steps=3)
            return self.part("sample-canvas-tooltip-title").all_inner_texts() == [field]

        self.page.wait_for_function("requests === 0")
        self.until(hovering, PATIENCE_S)
        self.page.mouse.click(*self.point(x, y))
        expect(self.part("action-manage-selected").last).to_contain_text("1")

    def drag(self, start, end):
        self.page.mouse.move(*self.point(*start), steps=3)
        self.page.mouse.down()
        self.page.mouse.move(*self.point(*end), steps=5)
        self.page.mouse.up()

    def start_drawing(self):
        self.part("detection-mode").click()
        self.page.get_by_text("Click and drag").wait_for()

    def edit_first_box(self):
        self.page.locator("[data-cy^=annotate-label-]").first.click()
        self.page.get_by_text("Edit Detection").wait_for()

    def press(self, label, told):
        # The App builds its buttons anew after every change. A tooltip, elsewhere, has the same words.
        self.page.wait_for_function("requests === 0")
        place = "modal" if self.part("modal-content").count() else "fo-grid-actions"
        buttons = self.page.locator(f"[data-cy={place}], [data-cy=popout]").get_by_text(label, exact=True)
        with self.told(told):
            buttons.locator("visible=true").last.click()

    def tag(self, word, told, tab=None, off=False):
        self.part("action-tag-sample-labels").last.click()
        if tab:
            self.part(f"tagger-switch-{tab}").click()
        if off:
            self.part("popout").get_by_text(word, exact=True).click()
        else:
            box = self.part("popout").locator("input[data-cy$=tag-input]")
            box.fill(word)
            box.press("Enter")
        self.press("Apply", told)
        self.part("popout").wait_for(state="hidden")

    @contextmanager
    def told(self, words):
        """On the page, and in the terminal."""
        # The App does not repeat a message that is still showing.
        self.page.evaluate(
            "messages = [...document.querySelectorAll('[role=alert]')].map(each => each.textContent)"
        )
        before = len(self.log.read_text())
        yield
        with suppress(AssertionError):  # the next line shows what was said instead
            self.until(lambda: words in self.log.read_text()[before:], PATIENCE_S)
        assert words in self.log.read_text()[before:]
        self.page.wait_for_function("words => messages.some(each => each.includes(words))", arg=words)

    def shows(self, name, badge):
        expect(self.tile(name).locator("[data-cy=tag-review]")).to_have_text(badge)

    def decided(self):
        return decisions.read(self.root / RELATIVE.decisions)

    def record(self, name):
        """As curation would get it; None if it is left out."""
        records = decisions.apply(dataset.load(self.root / "data/ingested/web"), self.decided()).records
        return next((record for record in records if record.id == name), None)

    def boxes(self, name):
        return [(box.xyxy, box.attributes.get("origin")) for box in self.record(name).boxes]


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def running(tmp_path_factory, browser, free_port, until):
    review = Review(make_workspace(tmp_path_factory.mktemp("app") / "ship"), free_port(), browser, until)
    review.start()
    try:
        review.visit()
        yield review
    finally:
        review.stop()


@pytest.fixture
def app(running):
    """On the grid of all the images. Each test has images of its own."""
    running.close()
    if running.part("saved-views-btn-selection-clear").count():
        running.part("saved-views-btn-selection-clear").click()
    running.tile("copy").wait_for()
    return running


def test_the_printed_address_opens_on_the_likeliest_mistake_with_the_buttons_in_sight(running):
    running.tile("hidden").wait_for()
    running.tile("lamp").wait_for()
    # In one call, since the grid may replace its tiles between two.
    tiles = running.part("fo-grid").locator("[data-cy=looker]")
    running.until(lambda: re.search("hidden|lamp", tiles.evaluate_all(FIRST_TILE)), PATIENCE_S)
    expect(running.tile("render")).to_have_count(0)
    for label in ("Labels are right", "No fire here", "Reject image", "Undo"):
        expect(running.page.get_by_text(label, exact=True).locator("visible=true")).to_be_in_viewport()


def test_a_click_in_the_grid_is_shown_and_undone_as_a_whole(app):
    app.press("Reject image", told="first select images")
    app.select("fire1", "clear")
    app.press("Reject image", told="rejected, and left out")
    app.shows("clear", "rejected")
    assert app.record("fire1") is app.record("clear") is None
    app.press("Undo", told="Undone")
    app.shows("clear", "unreviewed: no fire")
    assert app.boxes("fire1") == [(FLAME, None)]
    app.press("Undo", told="nothing to undo")


def test_the_buttons_of_an_open_image(app):
    with app.opened("lamp"):
        status = app.part("sidebar-entry-status")
        app.press("Accept box", told="first click the model's box")
        app.pick(270, 40, "found_by_ready")
        app.press("Accept box", told="accepted, with 2 fire boxes")
        expect(status).to_have_text("accepted")
        assert app.boxes("lamp") == [(FLAME, "source"), (LAMP, "proposal:ready")]
        app.pick(270, 40, "labels")
        app.press("Remove box", told="unreviewed, with 1 fire box")
        app.press("No fire here", told="no-fire")
        expect(status).to_have_text("no-fire")
        assert app.record("lamp").shows("fire") is False
        app.press("Undo", told="unreviewed, with 1 fire box")
        app.press("Undo", told="accepted, with 2 fire boxes")
        app.press("Undo", told="unreviewed")
        app.press("Labels are right", told="accepted, with 1 fire box")
    assert app.boxes("lamp") == [(FLAME, "source")]


def test_tags_on_the_default_tab_neither_empty_a_fire_nor_box_it_twice(app):
    with app.opened("fire2"):
        app.tag("rejected", told="that tag was on every fire box")
        assert app.boxes("fire2") == [(FLAME, None)]
        app.tag("accepted", told="The model's boxes were not added")
        assert app.boxes("fire2") == [(FLAME, "source")]
        app.press("Accept box", told="replaces what was on that flame")
    assert app.boxes("fire2") == [(NEAR_FLAME, "proposal:ready")]


def test_a_tag_that_decides_nothing_is_said(app):
    before = app.decided()
    with app.opened("copy"):
        app.tag("accepted", tab="sample", told="it was set aside (a copy of fire1.jpg)")
    with app.opened("render"):
        app.tag("rejcted", tab="sample", told="the tag `rejcted` decides nothing")
        for field in ("review", "labels", "masks"):
            app.part(f"checkbox-{field}").last.click()
        app.tag("rejected", tab="label", told="a mask takes no tag")
        for field in ("review", "labels", "masks"):
            app.part(f"checkbox-{field}").last.click()
    assert app.decided() == before


def test_a_box_drawn_as_the_image_is_closed_is_saved(app):
    with app.told("accepted, with 1 fire box"), app.opened("bare", "annotate"):
        app.start_drawing()
        app.drag(FLAME[:2], FLAME[2:])
        app.page.mouse.click(10, 400)
        app.part("modal-content").wait_for(state="hidden")
    assert app.boxes("bare") == [(pytest.approx(FLAME, abs=3), "drawn")]
    app.shows("bare", "accepted")


def test_a_box_drawn_as_the_next_image_is_called_up_is_saved_on_its_own_image(app):
    before = len(app.decided())
    with app.opened("clear", "annotate"), app.told("'clear.jpg': accepted, with 1 fire box"):
        app.start_drawing()
        address = app.page.url
        app.drag(FLAME[:2], FLAME[2:])
        app.page.keyboard.press("ArrowRight")
        expect(app.page).not_to_have_url(address)
    assert {each.image for each in app.decided()[before:]} == {"clear"}


def test_a_moved_synthetic_box_keeps_its_mask_and_attributes(app):
    with app.opened("render", "annotate"), app.told("accepted, with 1 fire box"):
        app.edit_first_box()
        app.drag((140, 120), (146, 120))
    (box,) = app.record("render").boxes
    assert box.xyxy == pytest.approx((86, 60, 206, 180), abs=2)
    assert (box.mask, box.attributes) == (MASK, {"kind": "pool", "difficult": True, "origin": "edited"})


def test_decisions_are_undone_after_a_restart(app):
    with app.opened("unboxed"):
        app.press("Accept box", told="accepted, with 1 fire box")
    app.select("fire3")
    app.tag("no-fire", told="no-fire")
    assert app.record("fire3").shows("fire") is False
    with app.opened("hidden"):
        app.press("Reject image", told="rejected")
    app.stop()
    app.start()
    app.visit()

    app.press("Undo", told="'hidden.jpg': unreviewed")
    app.go(app.url.replace("mistakes", "reviewed"))
    app.select("fire3")
    app.tag("no-fire", off=True, told="unreviewed, with 1 fire box")
    assert app.boxes("fire3") == [(FLAME, None)]
    with app.opened("unboxed", "annotate"), app.told("fire, unboxed"):
        app.edit_first_box()
        app.page.keyboard.press("Delete")
    assert (app.record("unboxed").shows("fire"), app.record("unboxed").labelled) == (True, ())


def test_a_second_workspace_is_independent_and_leaves_the_users_fiftyone_alone(app, tmp_path, free_port):
    """It has an image of the same id, and no predictions, so the ready model runs."""
    root = make_workspace(tmp_path / "other", {"fire4": IMAGES["fire4"]}, predicted=False)
    home = tmp_path / "home"
    (home / ".fiftyone").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as users_database:
        port = users_database.getsockname()[1]
        (home / ".fiftyone/config.json").write_text(
            json.dumps({"database_uri": f"mongodb://127.0.0.1:{port}"})
        )
        other = Review(
            root,
            free_port(),
            app.browser,
            app.until,
            HOME=str(home),
            FIFTYONE_PRIVATE_DATABASE_PORT=str(port),
        )
        other.start()
        try:
            other.visit()
            assert other.url.endswith("?view=mistakes")
            other.select("fire4")
            other.press("Reject image", told="rejected")
            with app.opened("fire4"):
                app.press("Labels are right", told="accepted")
            commands = [each.cmdline() for each in other.process.children(recursive=True)]
        finally:
            other.stop()
        assert not select.select([users_database], [], [], 0)[0]
    assert [each.verdict for each in other.decided()] == ["rejected"]
    assert [each.verdict for each in app.decided() if each.image == "fire4"] == ["accepted"]
    app.shows("fire1", "unreviewed")
    # The user's own FiftyOne would join a service named "db".
    assert any(str(root / RELATIVE.review_state / "fiftyone") in command for command in commands)
    assert not any("db" in command for command in commands)
    assert [each.name for each in (home / ".fiftyone").rglob("*.*")] == ["config.json"]
