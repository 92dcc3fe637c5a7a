// The live Turing test's ballot: a rating and a reason for each of the other players.
// Until it is sent or skipped, the tab keeps it with its answers, so that a reload loses nothing.

import { byId, make, notify, setText } from "./elements.js";
import { tabStore } from "./storage.js";

const SKIP = "Skip";
const CONFIRM_SKIP = "Really skip? Click again";

/** The ballot that this tab was showing before a reload, if any. */
export const storedBallot = () => tabStore.get("ballot");

/**
 * `ballot` has the `player` who rates, the `run`, a `summary` of the match and the `players` to rate.
 * `match` sends the ratings, and `closed()` is called when the ballot is done with.
 */
export function showBallot(ballot, match, closed) {
  const questions = match.rules.turing_test;
  const form = byId("ballot-form");
  const earlier = storedBallot();
  const isSame = earlier?.run === ballot.run && earlier.player.pseudonym === ballot.player.pseudonym;
  const rows = new Map(ballot.players.map((player) => [player.slot, playerRow(questions, player)]));
  setText("ballot-question", questions.question);
  setText("ballot-summary", ballot.summary);
  setText("ballot-problem", "");
  setText("skip-ballot", SKIP);
  byId("ballot-players").replaceChildren(...rows.values());
  for (const [name, value] of isSame ? earlier.answers : []) {
    if (form.elements[name]) form.elements[name].value = value;
  }

  const remember = () => {
    tabStore.set("ballot", { ...ballot, answers: [...new FormData(form)] });
    setText("ballot-progress", `${form.querySelectorAll(":checked").length} of ${rows.size} rated`);
  };
  const close = () => {
    tabStore.remove("ballot");
    closed();
  };
  remember();
  form.oninput = () => {
    remember();
    setText("skip-ballot", SKIP);
  };
  byId("skip-ballot").onclick = ({ detail: clicks }) => {
    if (byId("skip-ballot").textContent === SKIP || clicks > 1) return setText("skip-ballot", CONFIRM_SKIP);
    match.skipBallot(ballot);
    close();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    byId("send-ballot").disabled = true;
    setText("ballot-problem", "");
    try {
      // The server stores a rating once, however often it is sent.
      for (const slot of rows.keys()) {
        const choice = Number(form.elements[`choice-${slot}`].value);
        await match.rate(ballot, slot, choice, form.elements[`reason-${slot}`].value);
      }
      close();
      notify("Thank you. Your ratings are saved.");
    } catch (error) {
      setText(
        "ballot-problem",
        `Not saved yet. ${error.message} Your answers are still here: send them again.`,
      );
    } finally {
      byId("send-ballot").disabled = false;
    }
  };
}

function playerRow({ options, reason, max_reason: maxLength }, { slot, name, team, kills, deaths }) {
  const choices = options.map((option, value) =>
    make(
      "label",
      {},
      make("input", { type: "radio", name: `choice-${slot}`, value, required: true }),
      option,
    ),
  );
  const results = make("small", {}, ` Kills ${kills} · Deaths ${deaths}`);
  const placeholder = `${reason} (optional)`;
  return make(
    "fieldset",
    {},
    make("legend", {}, make("b", { className: team ?? "" }, name), results),
    make("div", {}, ...choices),
    make("input", { type: "text", name: `reason-${slot}`, placeholder, ariaLabel: reason, maxLength }),
  );
}
