// The list of policies and runs, each of which can be watched or raced.

import { getLibrary, getRun, playPolicy } from "../api.js";
import { seconds } from "../solo.js";
import { byId, count, make, onClick, setText } from "./elements.js";

const MOST_SHOWN = 100;

/** `watch` and `race` are given a track. */
export async function showLibrary({ watch, race }) {
  const { runs, policies } = await getLibrary();
  const row = (name, details, fetchTrack) => {
    const button = (label, act, className = "") =>
      onClick(make("button", { className }, label), async () => act(await fetchTrack()));
    const text = make("div", {}, make("bdi", {}, name), make("small", {}, details));
    return make("li", {}, text, button("Watch", watch), button("Race", race, "needs-controls"));
  };
  const detailsOf = (run) =>
    [seconds(run.time_s), run.outcome, run.source, run.device].filter(Boolean).join(" · ");
  const timeToFlag = (run) => (run.outcome === "flag" ? run.time_s : Number.MAX_VALUE);

  function listRuns() {
    const wanted = byId("search").value.trim().toLowerCase();
    const found = runs.filter((run) => `${run.player} ${detailsOf(run)}`.toLowerCase().includes(wanted));
    if (byId("order").value === "fastest") found.sort((one, other) => timeToFlag(one) - timeToFlag(other));
    const shown = found.slice(0, MOST_SHOWN);
    byId("runs").replaceChildren(
      ...shown.map((run) => row(run.player, detailsOf(run), () => getRun(run.id))),
    );
    const more = found.length > MOST_SHOWN ? ` The first ${MOST_SHOWN} are shown: search for others.` : "";
    setText("run-count", `${count(found.length, "run")}.${more}`);
  }

  byId("policies").replaceChildren(...policies.map(({ id, name }) => row(name, "", () => playPolicy(id))));
  byId("search").oninput = byId("order").oninput = listRuns;
  listRuns();
}
