// The menu's tabs and buttons.

import { refine } from "../api.js";
import { hasMouse } from "../desktop.js";
import { headsetProblem } from "../headset.js";
import { pseudonymInMatch } from "../match.js";
import { showCoverage } from "./coverage.js";
import { byId, count, notify, onClick, setText } from "./elements.js";
import { showLibrary } from "./library.js";

const NO_VR_ON_FOOT = "Headsets are for arenas with hooks. In this one you walk, with keys and a mouse.";

/** Fills in the page's text, and marks the body so that the style sheets show the parts that apply. */
export function describeGame({ arena, consent, match, task }) {
  const { dataset } = document.body;
  dataset.travel = arena.travel;
  if (task) dataset.task = task;
  if (match) dataset.match = match.mode;
  if (match?.turing_test) dataset.turingTest = true;
  if (!hasMouse()) dataset.noMouse = true;
  setText("arena", arena.name);
  for (const kind of ["teleporters", "pads", "lifts"]) byId(`about-${kind}`).hidden = !arena[kind].length;
  byId("about-carriers").hidden = !byId("about-carriers").querySelector("span > :not([hidden])");
  setText("consent-line", consent);
  for (const limit of document.querySelectorAll(".score-limit")) limit.textContent = match?.score_limit;
  if (match && pseudonymInMatch()) {
    byId("pseudonym").value = pseudonymInMatch();
    notify("You were in a match. Tick the consent line and play, to go back to it.", "lasting");
  }
}

export async function wireMenu(app, triangles) {
  function chooseRival(track) {
    app.play.rival = track;
    byId("rival-note").hidden = !track;
    setText("rival-name", track?.name ?? "");
    byId("tab-play").click();
  }
  const drawCoverage = async () => showCoverage(await app.refreshCoverage(), app.world.game.arena, triangles);

  wireTabs();
  onClick(byId("tab-watch"), () => showLibrary({ watch: (track) => app.watch(track), race: chooseRival }));
  onClick(byId("tab-coverage"), drawCoverage);
  onClick(byId("play"), () => app.playOnScreen(true));
  onClick(byId("practise"), () => app.playOnScreen(false));
  onClick(byId("enter-vr"), () => app.playInHeadset());
  onClick(byId("watch-instead"), () => byId("tab-watch").click());
  onClick(byId("no-rival"), () => chooseRival(null));
  onClick(byId("refine"), async () => {
    const { runs } = await refine();
    await drawCoverage();
    notify(`The bot is refined from ${count(runs, "run")}. Find refined-bot under Watch.`);
  });
  if (!app.world.travel.hooks) return setText("vr-problem", NO_VR_ON_FOOT);
  navigator.xr?.addEventListener("devicechange", lookForHeadset);
  await lookForHeadset();
}

function wireTabs() {
  const tabs = document.querySelectorAll("[role=tab]");
  for (const tab of tabs) {
    tab.addEventListener("click", () => {
      for (const other of tabs) {
        other.ariaSelected = other === tab;
        byId(other.getAttribute("aria-controls")).hidden = other !== tab;
      }
    });
  }
}

async function lookForHeadset() {
  const problem = await headsetProblem();
  byId("enter-vr").disabled = Boolean(problem);
  document.body.toggleAttribute("data-headset", !problem);
  setText("vr-problem", problem ?? "");
}
