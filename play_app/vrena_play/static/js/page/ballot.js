// The live Turing test's questions: a rating and a reason for each of the other players.

import { byId, make, notify, setText } from "./elements.js";

/** `players` are rows of the standings. `rate(slot, choice, reason)` resolves to whether it was kept. */
export function showBallot(test, players, rate) {
  const rows = new Map(players.map((player) => [player.slot, rowFor(test, player)]));
  setText("ballot-question", test.question);
  setText("ballot-problem", "");
  byId("ballot-players").replaceChildren(...rows.values());
  byId("ballot").oncancel = (event) => event.preventDefault();
  byId("skip-ballot").onclick = () => byId("ballot").close();
  byId("ballot-form").onsubmit = async (event) => {
    event.preventDefault();
    byId("send-ballot").disabled = true;
    for (const [slot, row] of rows) {
      const choice = Number(row.querySelector(":checked").value);
      if (!(await rate(slot, choice, row.querySelector("[type=text]").value))) break;
      row.disabled = true;
      rows.delete(slot);
    }
    byId("send-ballot").disabled = false;
    if (rows.size)
      return setText("ballot-problem", "Your ratings could not all be saved. Tell the researcher.");
    byId("ballot").close();
    notify("Thank you. Your ratings are saved.");
  };
  byId("ballot").showModal();
}

function rowFor({ options, reason, max_reason: maxLength }, { slot, name, team, kills, deaths }) {
  const choices = options.map((option, value) =>
    make("label", {}, make("input", { type: "radio", name: `slot-${slot}`, value, required: true }), option),
  );
  const results = make("small", {}, ` Kills ${kills} · Deaths ${deaths}`);
  return make(
    "fieldset",
    {},
    make("legend", {}, make("b", { className: team ?? "" }, name), results),
    make("div", {}, ...choices),
    make("input", { type: "text", placeholder: `${reason} (optional)`, ariaLabel: reason, maxLength }),
  );
}
