// Moves between the menu, play on a screen, play in a headset, and watching.

import { getCoverage } from "./api.js";
import { Desktop } from "./desktop.js";
import { figure } from "./draw/figures.js";
import { Headset } from "./headset.js";
import { InHeadset } from "./in_headset.js";
import { mascot } from "./mascot.js";
import { Match } from "./match.js";
import { OnScreen } from "./on_screen.js";
import { showBallot } from "./page/ballot.js";
import { notify, setText } from "./page/elements.js";
import { comfort, player } from "./page/form.js";
import { showResult, showTheatre, wireTheatre } from "./page/hud.js";
import { Play } from "./play.js";
import { Theatre } from "./theatre.js";
import { UP, along, facing, lookingAlong, sub, turn } from "./vectors.js";

export class App {
  /** `world` has the game's description, the renderer, the solid level, the sound and the preferences. */
  constructor(world) {
    Object.assign(this, { world, headset: null, theatre: null });
    this.armed = Boolean(world.game.match);
    if (this.armed) document.body.dataset.match = world.game.match.mode;
    if (world.game.match?.mode === "deathmatch") world.renderer.flags = [];
    if (world.game.match?.turing_test) document.body.dataset.turingTest = true;
    this.play = new (this.armed ? Match : Play)(world, {
      spawned: (yaw) => this.spawned(yaw),
      finished: (result) => (this.mode === "menu" ? notify(result.lines.at(-1)) : showResult(result)),
      saved: () => world.renderer.showNeed && this.refreshCoverage().catch(() => {}),
      ballot: (players) => this.ballot(players),
      lost: (reason) => this.lost(reason),
    });
    const { canvas } = world.renderer;
    this.desktop = new Desktop(canvas, world.game.arena.physics.eye_m, world.preferences, this.armed, {
      clicked: () => this.play.session.command(this.desktop.command()),
      pressed: (code) => {
        if (code === "KeyR" && !(this.armed && this.play.running)) this.start(this.play.recorded);
        if (code === "KeyC") this.toggleNeed();
      },
      left: () => this.toMenu(),
    });
    this.onScreen = new OnScreen(world, this.play, this.desktop);
    wireTheatre(
      () => this.theatre,
      () => this.toMenu(),
    );
    addEventListener("resize", () => this.mode === "menu" && this.drawBackdrop());
    canvas.addEventListener("webglcontextlost", () => this.lost("The graphics were reset. Reload the page."));
    this.toMenu();
    requestAnimationFrame(this.frame);
  }

  get mode() {
    return document.body.dataset.mode;
  }

  set mode(mode) {
    document.body.dataset.mode = mode;
    document.activeElement.blur();
  }

  frame = (timeMs) => {
    requestAnimationFrame(this.frame);
    const frameS = (timeMs - (this.lastMs ?? timeMs)) / 1000;
    this.lastMs = timeMs;
    if (this.mode === "desktop") this.onScreen.frame(frameS);
    if (this.mode === "watch") {
      this.theatre.frame(Math.min(frameS, 0.5));
      showTheatre(this.theatre);
    }
  };

  toMenu() {
    this.play.session.stop();
    this.world.sound.wind(0);
    this.headset = this.theatre = null;
    this.mode = "menu";
    this.drawBackdrop();
  }

  /** A still, so that an open menu costs nothing. */
  drawBackdrop() {
    const { renderer, game, solid } = this.world;
    const { start, goal, physics } = game.arena;
    const [x, , z] = sub(goal, start);
    const position = along(start, UP, physics.eye_m);
    // The menu covers the left, so the way to the flag and a figure in flight are put on the right.
    const rotation = turn(facing(0.4), lookingAlong([x, 0.16 * Math.hypot(x, z), z]));
    const subject = mascot(position, rotation, solid);
    renderer.drawOnScreen({ position, rotation, fieldDeg: 60 }, { props: figure(subject, "blue"), subject });
  }

  async playOnScreen(recorded) {
    this.player = player(recorded);
    this.world.sound.wake();
    await this.desktop.lock();
    showResult(null);
    this.mode = "desktop";
    this.start(recorded);
  }

  async playInHeadset() {
    const { world, play } = this;
    this.player = player(this.armed);
    world.sound.wake();
    this.headset = await Headset.enter(
      world.renderer.gl,
      world.game.arena.physics.eye_m,
      comfort(world.preferences),
      this.armed,
      {
        frame: (frameS) => this.mode === "vr" && this.inHeadset.frame(frameS),
        gripped: () => this.gripped(),
        practise: () => !(play.running && play.recorded) && this.start(false),
        coverage: () => this.toggleNeed(),
        hidden: () => this.armed || play.session.stop(), // In a match, a bot stands in meanwhile.
        left: () => this.toMenu(),
      },
    );
    this.inHeadset = new InHeadset(world, play, this.headset, this.player.consent);
    this.mode = "vr";
    this.start(false);
  }

  gripped() {
    if (this.play.running && this.play.recorded) this.play.session.stop();
    else if (!this.headset.calibrating) this.start(this.player.consent);
  }

  watch(track) {
    if (this.mode !== "menu") return;
    this.theatre = new Theatre(this.world, track);
    this.mode = "watch";
  }

  start(recorded) {
    const device = this.headset ? { device: "vr", comfort: this.headset.comfort } : { device: "desktop" };
    this.play.start(this.player, { ...device, recorded });
    if (!this.armed) return;
    showResult(null);
    if (this.headset) this.inHeadset.problem = null;
  }

  spawned(yaw) {
    (this.headset ?? this.desktop).face(yaw);
    if (this.headset) this.inHeadset.problem = null;
    showResult(null);
  }

  /** The ballot is a form on the page, so it takes the player out of the game, and out of VR. */
  ballot(players) {
    const { play } = this;
    this.headset?.session.end();
    this.desktop.unlock();
    setText("ballot-result", `${play.result.title}. ${play.result.lines.join(" ")}`);
    showBallot(play.rules.turing_test, players, (...rating) => play.rate(...rating));
  }

  lost(reason) {
    if (this.headset) this.inHeadset.problem = reason;
    if (this.mode !== "desktop") return;
    this.desktop.unlock();
    notify(reason, "problem");
  }

  async refreshCoverage() {
    const coverage = await getCoverage();
    this.world.renderer.level.setCoverage(coverage);
    return coverage;
  }

  toggleNeed() {
    if (this.armed) return;
    const { renderer } = this.world;
    renderer.showNeed = !renderer.showNeed;
    notify(
      renderer.showNeed ? "Amber floors need more play: land there, and jump off." : "Coverage is hidden.",
    );
    if (renderer.showNeed) this.refreshCoverage().catch((error) => notify(error.message, "problem"));
  }
}
