"""Driving the page in Chromium, with a mouse or an emulated headset."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from vrena_play.command_queue import STALL_S
from vrena_policies.navigators.directions import wrap

PATIENCE_MS = 120_000
MARKUP = "<img src=x onerror=alert(1)>"
IWER = Path(__file__).parents[2] / "node_modules" / "iwer" / "build" / "iwer.min.js"
EMULATOR = """
window.device = new IWER.XRDevice(IWER.metaQuest3, { stereoEnabled: true });
device.installRuntime({ forceInstall: true });
window.frames_ = async (count) => {
  while (count--) await new Promise((done) => device.activeSession.requestAnimationFrame(done));
};
window.turnHead = (yaw) => device.quaternion.set(0, Math.sin(yaw / 2), 0, Math.cos(yaw / 2));
"""


def visit(page, url, pseudonym=None):
    page.goto(url)
    page.evaluate("async () => { window.app = (await import('./js/main.js')).app }")
    if pseudonym:
        page.fill("#pseudonym", pseudonym)
        page.check("#consent")


def shows(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text, timeout=PATIENCE_MS)


def stall(page):
    """Let nothing more pass over the page's socket, and give the page the server's usual patience."""
    page.evaluate(
        """(stallS) => {
            const { session } = app.play;
            session.socket.onmessage = session.socket.send = session.socket.close = () => {};
            session.patienceS = stallS;
        }""",
        STALL_S,
    )


class Mouse:
    """Turns the view by moving the real pointer, until it looks level along a heading."""

    def __init__(self, page):
        self.page, self.x, self.y = page, 0, 120

    def look(self, yaw):
        for _ in range(20):
            now, pitch = self.page.evaluate("[app.desktop.yaw, app.desktop.pitch]")
            error = float(wrap(now - yaw))
            if max(abs(error), abs(pitch)) < 0.005:
                return
            self.x += round(error / 0.0022)
            self.y += round(pitch / 0.0022)
            self.page.mouse.move(self.x, self.y)
        pytest.fail("the view does not follow the mouse")


class Headset:
    def __init__(self, page, until):
        self.page, self.until = page, until

    def enter(self, url, pseudonym, *options):
        visit(self.page, url, pseudonym)
        self.page.click("#tab-options")
        for option in options:
            self.page.check(option)
        self.page.click("#tab-play")
        self.page.click("#enter-vr")
        self.wait("app.play.running")

    def do(self, script):
        return self.page.evaluate(f"async () => {{ {script}; await frames_(2) }}")

    def wait(self, condition):
        return self.until(lambda: self.page.evaluate(condition))

    def grip(self):
        for value in 1, 0:
            self.do(f"device.controllers.left.updateButtonValue('squeeze', {value})")

    def record(self):
        self.grip()
        self.wait("app.play.running && app.play.session.run.tracks[0].rows.length > 1 && app.play.recorded")

    def settle(self):
        """Wait until the server has the head's present pose, and give the tick."""
        return (
            self.wait("""() => {
            const { rows } = app.play.session.run.tracks[0], { position, rotation } = app.headset.head;
            const near = (values, at) => values.every((v, i) => Math.abs(v - rows.at(-1)[at + i]) < 1e-3);
            const turned = near(rotation, 29) || near(rotation.map((v) => -v), 29);
            return near(position, 18) && turned && rows.length;
        }""")
            - 1
        )
