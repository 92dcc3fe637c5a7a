// The menu's tabs and buttons.

import { refine } from "../api.js";
import { headsetProblem } from "../headset.js";
import { showCoverage } from "./coverage.js";
import { byId, count, notify, onClick, setText } from "./elements.js";
import { showLibrary } from "./library.js";

export async function wireMenu(app, triangles) {
  const { arena, consent, match } = app.world.game;
  setText("arena", arena.name);
  setText("consent-line", consent);
  for (const limit of document.querySelectorAll(".score-limit")) limit.textContent = match?.score_limit;

  function chooseRival(track) {
    app.play.rival = track;
    byId("rival-note").hidden = !track;
    setText("rival-name", track?.name ?? "");
    byId("tab-play").click();
  }
  const drawCoverage = async () => showCoverage(await app.refreshCoverage(), arena, triangles);
  const fillers = {
    "tab-watch": () => showLibrary({ watch: (track) => app.watch(track), race: chooseRival }),
    "tab-coverage": drawCoverage,
  };
  const tabs = document.querySelectorAll("[role=tab]");
  for (const tab of tabs) {
    tab.addEventListener("click", () => {
      for (const other of tabs) {
        other.ariaSelected = other === tab;
        byId(other.getAttribute("aria-controls")).hidden = other !== tab;
      }
    });
    if (fillers[tab.id]) onClick(tab, fillers[tab.id]);
  }

  onClick(byId("play"), () => app.playOnScreen(true));
  onClick(byId("practise"), () => app.playOnScreen(false));
  onClick(byId("enter-vr"), () => app.playInHeadset());
  onClick(byId("no-rival"), () => chooseRival(null));
  onClick(byId("refine"), async () => {
    const { runs } = await refine();
    await drawCoverage();
    notify(`The bot is refined from ${count(runs, "run")}. Find refined-bot under Watch.`);
  });

  async function lookForHeadset() {
    const problem = await headsetProblem();
    byId("enter-vr").disabled = Boolean(problem);
    setText("vr-problem", problem ?? "");
  }
  navigator.xr?.addEventListener("devicechange", lookForHeadset);
  await lookForHeadset();
}
