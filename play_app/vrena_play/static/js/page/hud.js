// What lies over the game on a screen: the crosshair, the timer, the result and the player's controls.

import { seconds } from "../play.js";
import { length } from "../vectors.js";
import { byId, make, setText } from "./elements.js";

const HOW_TO_S = 7;

export function showCrosshair(play, aimedM) {
  const reachM = play.arena.physics.reach_m;
  const crosshair = byId("crosshair");
  crosshair.dataset.reaches = aimedM <= reachM;
  crosshair.dataset.left = Boolean(play.shots.anchor(0));
  crosshair.dataset.right = Boolean(play.shots.anchor(1));
  setText("range", aimedM === Infinity ? "" : `${aimedM.toFixed(0)} m${aimedM > reachM ? " · too far" : ""}`);
}

export function showPlay(play, { me, timeS, goalM }, aimedM) {
  showCrosshair(play, aimedM);
  setText("timer", timeS.toFixed(2));
  setText("speed", length(me.velocity).toFixed(0));
  setText("goal", goalM.toFixed(0));
  setText("best", play.best ? `Best ${seconds(play.best.durationS)}` : "");
  setText("rival", play.rival ? `Racing ${play.rival.name}` : "");
  setText("recording", play.recorded ? "Recording" : "Practice");
  byId("recording").dataset.live = play.recorded && play.running;
  byId("how-to").classList.toggle("faded", timeS > HOW_TO_S || Boolean(play.best || play.result));
}

export function showResult(result) {
  byId("result").hidden = !result;
  byId("crosshair").hidden = Boolean(result);
  if (!result) return;
  byId("result").dataset.outcome = result.outcome;
  setText("result-title", result.title);
  byId("result-lines").replaceChildren(...result.lines.map((line) => make("p", {}, line)));
}

/** `current()` gives the theatre, while there is one. */
export function wireTheatre(current, leave) {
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

export function showTheatre(theatre) {
  const { track, timeS } = theatre;
  theatre.speed = Number(byId("pace").value);
  setText("watched", track.name);
  setText("watched-source", track.source);
  setText("pause", theatre.paused ? "Play" : "Pause");
  setText("camera", theatre.throughEyes ? "From behind" : "Their eyes");
  setText("clock", `${timeS.toFixed(1)} / ${track.durationS.toFixed(1)} s`);
  byId("scrubber").value = timeS / (track.durationS || 1);
}
