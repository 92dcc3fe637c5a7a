// What lies over the game on a screen: the crosshair, the timer, the result and the playback's controls.

import { seconds } from "../solo.js";
import { length } from "../vectors.js";
import { byId, make, setText } from "./elements.js";

export function showHowTo(needed) {
  byId("how-to").classList.toggle("faded", !needed);
}

/** `lines` are a title and a detail, or null once the wait is over. */
export function showWaiting(lines) {
  byId("hud").dataset.waiting = Boolean(lines);
  setText("waiting-title", lines?.[0] ?? "");
  setText("waiting-detail", lines?.[1] ?? "");
}

export function showCrosshair(play, aimedM) {
  const reachM = play.arena.physics.reach_m;
  const crosshair = byId("crosshair");
  crosshair.dataset.reaches = aimedM <= reachM;
  crosshair.dataset.left = Boolean(play.hooks.anchor(0));
  crosshair.dataset.right = Boolean(play.hooks.anchor(1));
  setText("range", aimedM === Infinity ? "" : `${aimedM.toFixed(0)} m${aimedM > reachM ? " · too far" : ""}`);
}

export const recordingLabel = (live) => (live ? "Recording" : "Not recording");

export function showSolo(play, { me, timeS, goalM }, aimedM) {
  showCrosshair(play, aimedM);
  setText("timer", timeS.toFixed(2));
  setText("speed", length(me.velocity).toFixed(0));
  setText("goal", goalM.toFixed(0));
  if (play.roaming) setText("best", `of ${play.game.time_limit_s} s`);
  else setText("best", play.best ? `Best ${seconds(play.best.durationS)}` : "");
  setText("rival", play.rival ? `Racing ${play.rival.name}` : "");
  setText("recording", play.recorded ? recordingLabel(play.running) : "Practice");
  byId("recording").dataset.live = play.recorded && play.running;
}

export function showResult(result) {
  byId("result").hidden = !result;
  byId("crosshair").hidden = Boolean(result);
  if (!result) return;
  byId("result").dataset.tone = result.failed ? "failed" : result.won ? "won" : "plain";
  setText("result-title", result.title);
  byId("result-lines").replaceChildren(...result.lines.map((line) => make("p", {}, line)));
}

/** `current()` gives the playback, while there is one. */
export function wirePlayback(current, leave) {
  const toggleCamera = () => (current().throughEyes = !current().throughEyes);
  byId("pause").onclick = () => current().togglePause();
  byId("camera").onclick = toggleCamera;
  byId("leave").onclick = leave;
  byId("scrubber").oninput = ({ target }) => (current().timeS = target.value * current().track.durationS);
  byId("view").onpointermove = (event) => event.buttons && current()?.drag(event.movementX, event.movementY);
  document.addEventListener("keydown", (event) => {
    const act = { Space: () => current().togglePause(), KeyV: toggleCamera, Escape: leave }[event.code];
    if (!current() || !act) return;
    event.preventDefault();
    act();
  });
}

export function showPlayback(playback) {
  const { track, timeS } = playback;
  playback.speed = Number(byId("pace").value);
  setText("watched", track.name);
  setText("watched-source", track.source);
  setText("pause", playback.paused ? "Play" : "Pause");
  setText("camera", playback.throughEyes ? "From behind" : "Their eyes");
  setText("clock", `${timeS.toFixed(1)} / ${track.durationS.toFixed(1)} s`);
  byId("scrubber").value = timeS / (track.durationS || 1);
}
