"""The page in real Chromium: a mouse, an emulated headset, and watching."""

import io
import math

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from vrena_env.arena.loading import load_arena
from vrena_env.engine.queries import cast_rays
from vrena_env.recording.replay import replay
from vrena_play import PlayServer, PlaySettings, archive
from vrena_play.scenery import level_bytes
from vrena_policies.navigators.directions import wrap

from .driving import EMULATOR, IWER, MARKUP, PATIENCE_MS, Headset, Mouse, shows, stall, visit


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def server(room, folder):
    settings = PlaySettings(
        folder, arena=room, port=0, secret="a-secret-for-the-tests", time_limit_s=600, seed=0
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("vrena_play.command_queue.STALL_S", PATIENCE_MS / 1000)  # Software WebGL is slow.
        with PlayServer(settings) as running:
            yield running


@pytest.fixture
def page(browser, server):
    """The test fails if the page throws, or asks for anything from elsewhere."""
    page, faults = browser.new_page(viewport={"width": 400, "height": 240}), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda line: "GL_INVALID" in line.text.upper() and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


def has(page, selector, attribute, value):
    expect(page.locator(selector)).to_have_attribute(attribute, value, timeout=PATIENCE_MS)


def picture(page):
    return np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB")).astype(int)


def yaw_of(rotation):
    return wrap(2 * np.arctan2(rotation[..., 1], rotation[..., 3]))


def test_a_whole_run_by_mouse_is_saved_and_replays_exactly(page, server, folder, runs_in, until):
    visit(page, server.url)
    page.fill("#pseudonym", "mouse")
    page.click("#play")
    shows(page, "#notice", "consent")
    page.check("#consent")
    page.click("#play")
    until(lambda: page.evaluate("app.play.running && app.desktop.locked"))

    mouse = Mouse(page)
    mouse.look(math.pi + 0.25)
    has(page, "#crosshair", "data-reaches", "true")
    x, _, z = page.evaluate("app.play.session.run.tracks[0].rows[0]")[:3]
    heading = math.atan2(x, z - 19)
    mouse.look(heading)
    page.mouse.down(button="left")
    page.mouse.up(button="left")
    page.mouse.down(button="right")
    shows(page, "#result", "The run is saved.")
    page.mouse.up(button="right")

    (run,) = runs_in(folder, "mouse")
    info = run.info
    assert (info.source, info.device, info.outcome, info.modelled) == ("human", "desktop", "flag", ("hands",))
    assert run.presses().sum(axis=0).tolist() == [1, 1] and run.hooked[-1].tolist() == [False, True]
    assert abs(wrap(yaw_of(run.head_rotation[-1]) - heading)) < 0.01
    assert run.anchor[-1, 1] == pytest.approx([0, 1.7, 19], abs=0.15)
    assert replay(run).max_error_m == 0
    shows(page, "#timer", f"{run.duration_s:.2f}")

    page.keyboard.press("r")
    expect(page.locator("#result")).to_be_hidden(timeout=PATIENCE_MS)
    assert page.evaluate("app.play.running && app.play.ghost.durationS") == pytest.approx(run.duration_s)
    page.keyboard.press("Escape")
    shows(page, "#notice", "too little play")
    assert len(runs_in(folder, "mouse")) == 1


def test_the_view_turns_without_the_server_and_the_crosshair_knows_the_reach(page, server, until):
    visit(page, server.url)
    page.click("#practise")
    until(lambda: page.evaluate("app.play.running && app.desktop.locked"))
    page.evaluate("app.play.session.socket.onmessage = app.play.session.socket.send = () => {}")
    page.evaluate("app.play.arena.physics.reach_m = 10")
    mouse = Mouse(page)
    mouse.look(math.pi)
    shows(page, "#range", "too far")
    has(page, "#crosshair", "data-reaches", "false")
    ahead = picture(page)
    mouse.look(math.pi / 2)
    has(page, "#crosshair", "data-reaches", "true")
    until(lambda: np.abs(picture(page) - ahead).mean() > 5)


def test_a_closed_tab_keeps_its_run_and_a_stalled_connection_is_made_again(
    page, server, folder, runs_in, until
):
    visit(page, server.url, "leaver")
    for leave in lambda: stall(page), page.close:
        page.click("#play")
        until(lambda: page.evaluate("app.play.running && app.desktop.locked"))
        Mouse(page).look(math.pi / 2)
        page.keyboard.down("a")
        until(
            lambda: page.evaluate("app.play.session.run.tracks[0].rows.filter((row) => row[35]).length > 80")
        )
        page.keyboard.up("a")
        leave()
        if not page.is_closed():
            shows(page, "#notice", "has stalled. The recording ends at your last input")
            has(page, "body", "data-mode", "menu")
    until(lambda: len(runs_in(folder, "leaver")) == 2)
    assert {run.info.outcome for run in runs_in(folder, "leaver")} == {"stopped"}


def test_a_failed_save_is_plain_and_the_next_person_inherits_nothing(page, server, until, monkeypatch):
    def full(*arguments):
        raise OSError("No space left on device")

    visit(page, server.url, "first")
    page.click("#play")
    until(lambda: page.evaluate("app.play.running && app.desktop.locked"))
    page.evaluate("() => { for (let frame = 0; frame < 60; frame++) app.onScreen.frame(1) }")
    assert page.evaluate("app.world.howTo.needed")  # A minute has passed, and the player has not moved.
    monkeypatch.setattr(archive, "save_recording", full)
    x, _, z = page.evaluate("app.play.session.run.tracks[0].rows[0]")[:3]
    Mouse(page).look(math.atan2(x, z - 19))
    page.keyboard.down("d")
    shows(page, "#result-title", "Not saved")
    has(page, "#result", "data-tone", "failed")
    page.keyboard.up("d")
    assert page.evaluate("app.world.howTo.movedS > 0 && app.play.best !== null")

    page.keyboard.press("Escape")
    page.fill("#pseudonym", "second")
    assert not page.is_checked("#consent")
    assert page.evaluate("app.world.howTo.movedS === 0 && app.play.best === null")
    visit(page, server.url)
    assert page.input_value("#pseudonym") == ""


def test_a_refused_pointer_lock_starts_nothing_and_an_idle_page_forgets_consent(page, server):
    page.clock.install()
    visit(page, server.url, "first")
    page.evaluate("""() => {
        const refusal = new Event("pointerlockerror");
        app.desktop.canvas.requestPointerLock = () => void document.dispatchEvent(refusal);
    }""")
    page.click("#play")
    shows(page, "#notice", "did not hand over the mouse")
    assert page.evaluate("[app.mode, app.play.session.socket]") == ["menu", None]
    page.clock.fast_forward("04:00")
    assert (page.is_checked("#consent"), page.input_value("#pseudonym")) == (False, "")


def test_a_phone_is_offered_watching_and_no_game(browser, server):
    with browser.new_context(viewport={"width": 320, "height": 480}, is_mobile=True, has_touch=True) as phone:
        page = phone.new_page()
        page.set_default_timeout(PATIENCE_MS)
        visit(page, server.url)
        assert "needs a mouse" in page.inner_text("#panel-play")
        assert not page.is_visible("#play") and not page.is_visible("#practise")
        page.tap("#watch-instead")
        row = page.locator("#policies li", has_text="pilot")
        row.get_by_text("Watch").wait_for()
        assert not row.get_by_text("Race").is_visible()
        row.get_by_text("Watch").tap()
        shows(page, "#watched-source", "synthetic")
        page.tap("#leave")
        has(page, "body", "data-mode", "menu")


def test_runs_and_policies_can_be_watched_raced_and_refined(page, server, folder, join, runs_in, until):
    join(server.url, MARKUP).run_to_flag()
    (run,) = runs_in(folder, MARKUP)
    visit(page, server.url)
    page.click("#tab-coverage")
    shows(page, "#coverage-summary", "of 8 sectors")
    page.click("#refine")
    shows(page, "#notice", "refined")
    assert (folder / "refined-bot" / "bot.json").is_file()

    page.click("#tab-watch")
    page.locator("#policies li", has_text="refined-bot").get_by_text("Watch").click()
    shows(page, "#watched", "refined-bot")
    shows(page, "#watched-source", "policy")
    page.keyboard.press("Escape")
    row = page.locator("#runs li", has_text=MARKUP)
    row.get_by_text("Watch").click()
    shows(page, "#watched", MARKUP)
    shows(page, "#clock", "{0} / {0} s".format(page.evaluate(f"({run.duration_s}).toFixed(1)")))
    until(lambda: (picture(page)[60:150] @ (1, -1, -1) > 40).sum() > 30)  # The red flag, in a blue room.
    page.keyboard.press("Escape")

    row.get_by_text("Race").click()
    shows(page, "#rival-name", MARKUP)
    page.click("#practise")
    until(lambda: page.evaluate("app.play.running"))
    assert page.evaluate("app.play.session.run.tracks[0].rows[0]")[:3] == pytest.approx(
        run.position[0], abs=1e-3
    )
    until(lambda: page.evaluate("app.play.moment(0).scene.props.some((prop) => prop.opacity === 0.5)"))
    assert page.locator("img[src=x]").count() == 0


@pytest.fixture
def headset(page, until, unavailable):
    if not IWER.is_file():
        unavailable("the iwer emulator is missing: run `npm ci`")
    page.add_init_script(f"{IWER.read_text(encoding='utf-8')};\n{EMULATOR}")
    return Headset(page, until)


def test_a_run_in_vr_tracks_the_head_and_both_hands(headset, server, folder, runs_in):
    headset.enter(server.url, "visor")
    headset.do("device.position.set(1, 1.2, 2)")  # Seated, and away from the middle of the room.
    headset.do("device.controllers.left.position.set(0.7, 1, 2)")
    headset.do("device.controllers.right.position.set(1.3, 1, 2)")
    headset.record()
    centred = headset.settle()
    headset.do("device.controllers.right.updateAxes('thumbstick', 1, 0)")  # Snap turning is off.
    headset.do("device.position.set(1.4, 1.1, 2); turnHead(0.5)")
    stepped = headset.settle()

    # The left hand points at the ceiling, and the right along the room.
    headset.do("device.controllers.left.quaternion.set(Math.SQRT1_2, 0, 0, Math.SQRT1_2)")
    headset.do("""const half = (Math.PI - app.headset.rig.yaw) / 2;
        device.controllers.right.quaternion.set(0, Math.sin(half), 0, Math.cos(half))""")
    headset.do("device.controllers.left.updateButtonValue('trigger', 1)")
    headset.wait("app.play.session.run.tracks[0].rows.at(-1)[35]")
    headset.do("device.controllers.left.updateButtonValue('trigger', 0)")
    headset.do("device.controllers.right.updateButtonValue('trigger', 1)")
    headset.wait("app.world.renderer.sign.text.includes('The run is saved.')")

    (run,) = runs_in(folder, "visor")
    assert (run.info.device, run.info.modelled, run.info.outcome) == ("vr", (), "flag")
    assert not any(run.info.notes["comfort"].values())
    offset, yaw = run.head_position - run.position, yaw_of(run.head_rotation)
    start, centred, stepped = yaw[0], centred - 1, stepped - 1
    assert offset[max(centred, 0)] == pytest.approx([0, 0.7, 0], abs=0.01)
    assert offset[stepped] == pytest.approx([0.4 * np.cos(start), 0.6, -0.4 * np.sin(start)], abs=0.01)
    assert wrap(yaw[stepped] - start) == pytest.approx(0.5, abs=0.01)
    left, right = run.presses().argmax(axis=0)
    assert np.linalg.norm(np.subtract(*run.hand_position[left])) == pytest.approx(0.6, abs=0.01)
    assert run.anchor[left, 0] == pytest.approx(run.hand_position[left, 0] * (1, 0, 1) + (0, 6, 0), abs=0.01)
    assert run.anchor[right, 1] == pytest.approx(
        run.hand_position[right, 1] * (1, 1, 0) + (0, 0, 19), abs=0.01
    )
    assert replay(run).max_error_m == 0


def test_the_comfort_options_turn_the_view_and_the_grip_stops_a_run(headset, server, folder, runs_in, until):
    headset.enter(server.url, "queasy", "#vignette", "#snapTurning", "#adaptiveRotation")
    assert headset.page.evaluate("app.headset.calibrating")
    headset.do("for (let n = 0; app.headset.calibrating; n++) { turnHead(n % 2 * 2); await frames_(2) }")
    headset.do("turnHead(0)")
    headset.record()
    headset.do("device.position.x += 0.5")
    before = headset.settle()
    headset.do("device.controllers.right.updateAxes('thumbstick', 1, 0); await frames_(3)")
    snapped = headset.settle()
    headset.do("""const yaw = app.headset.rig.yaw;
        do { turnHead(0); app.headset.adaptive.forget(); await frames_(3); turnHead(1); await frames_(2) }
        while (app.headset.rig.yaw === yaw)""")
    turned = headset.settle()

    assert headset.page.evaluate("app.inHeadset.vignette") < 0.01
    headset.do("device.controllers.left.quaternion.set(Math.SQRT1_2, 0, 0, Math.SQRT1_2)")
    headset.page.evaluate("""() => {
        const { atmosphere } = app.world.renderer, draw = atmosphere.drawDarkening.bind(atmosphere);
        atmosphere.drawDarkening = (eye, how) => { window.darkened ||= how.vignette > 0.02; draw(eye, how) };
    }""")
    while not headset.page.evaluate("window.darkened"):
        for value in 1, 0:
            headset.do(f"device.controllers.left.updateButtonValue('trigger', {value}); await frames_(8)")
    headset.wait("app.play.session.run.tracks[0].rows.length > 80")
    headset.grip()

    (run,) = until(lambda: runs_in(folder, "queasy"))
    assert run.info.outcome == "stopped" and all(run.info.notes["comfort"].values())
    yaw = yaw_of(run.head_rotation)
    assert wrap(yaw[snapped - 1] - yaw[before - 1]) == pytest.approx(-math.pi / 6, abs=0.01)
    assert run.head_position[snapped - 1] == pytest.approx(run.head_position[before - 1], abs=0.01)
    assert 1.001 < wrap(yaw[turned - 1] - yaw[snapped - 1]) <= 2.001
    headset.page.evaluate("device.activeSession.end()")
    has(headset.page, "body", "data-mode", "menu")


@pytest.fixture(scope="module")
def call(browser, server):
    """Call a JavaScript function with one of the page's modules and an argument."""
    page = browser.new_page()
    page.goto(f"{server.url}api/game")
    return lambda module, function, argument=None: page.evaluate(
        f"async (argument) => ({function})(await import('../js/{module}.js'), argument)", argument
    )


@pytest.mark.parametrize("side", [1, -1])
def test_adaptive_rotation_follows_the_papers_equations(call, side):
    calibration = [0, 0, 0.4] + [0.4] * 30  # a_max = 40 rad/s² at Δt = 0.1 s
    turn = [0.5, 0.8, 1.1, 1.2, 2.2]  # ω = 1, 3, 3, 1, 10 and a = 10, 20, 0, −20, 90
    extra = call(
        "adaptive",
        "(m, yaws) => { const a = new m.AdaptiveRotation(); return yaws.map((y) => a.extraTurn(y, 0.1)) }",
        wrap(side * np.array(calibration + turn) + side * 2.4).tolist(),  # It crosses ±π on the way.
    )
    assert not any(extra[: len(calibration)])
    assert extra[len(calibration) :] == pytest.approx(side * np.array([0.25 * 0.1, 0.5 * 0.3, 0, 0, 1]))


@pytest.mark.parametrize("fps", [30, 60, 144])
def test_a_steady_turn_is_sent_steadily_at_any_frame_rate(call, fps):
    sent = call(
        "commands",
        """(m, fps) => {
            const sent = [], stream = new m.CommandStream(0.02, (command) => sent.push(command.head[0]));
            for (let frame = 0; frame <= fps; frame++) {
                const head = [frame / fps, 0, 0, 0, 0, 0, 1];
                stream.push(frame / fps, { aims: [[0, 1, 0]], buttons: [false], head, hands: [null] });
            }
            return sent;
        }""",
        fps,
    )
    assert len(sent) >= 50 and np.diff(sent[1:]) == pytest.approx(0.02)


def test_states_that_arrive_unevenly_are_drawn_evenly(call):
    arrivals = np.maximum.accumulate(
        np.arange(500) * 0.02 + np.random.default_rng(0).uniform(0.03, 0.09, 500)
    )
    drawn = call(
        "track",
        """(m, arrivals) => {
            const playout = new m.Playout();
            let tick = 0;
            return Array.from({ length: 540 }, (_, frame) => {
                for (; arrivals[tick] <= frame / 60; tick++) playout.arrived(tick * 0.02, arrivals[tick]);
                return playout.advance(frame / 60, 1 / 60);
            });
        }""",
        arrivals.tolist(),
    )
    assert np.diff(drawn[60:]) * 60 == pytest.approx(1, abs=0.15)
    assert 539 / 60 - drawn[-1] < 0.15


def test_the_pages_rays_agree_with_the_simulators(call):
    arena, rng = load_arena("contrast"), np.random.default_rng(0)
    origins, directions = rng.uniform(*arena.bounds, (300, 3)), rng.normal(size=(300, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    distances = call(
        "rays",
        """(m, [level, origins, directions]) => {
            const rays = new m.RayCaster(m.trianglesOf(level));
            return origins.map((origin, ray) => rays.cast(origin, directions[ray], 28));
        }""",
        [np.frombuffer(level_bytes(arena), "<f4").tolist(), origins.tolist(), directions.tolist()],
    )
    assert distances == pytest.approx(cast_rays(arena, origins, directions, 28)[0], abs=1e-2)
