// The menu's fields: who is playing, and their preferences, which this browser remembers.

import { byId } from "./elements.js";

const KEY = "vrena-play-1";
const remembered = () => [...document.querySelectorAll("[data-remember]")];
const propertyOf = (field) => (field.type === "checkbox" ? "checked" : "value");

/** An object that always holds the fields' present values, by their ids. Consent is asked afresh each time. */
export function livePreferences() {
  const preferences = {};
  const stored = attempt(() => JSON.parse(localStorage.getItem(KEY))) ?? {};
  if (matchMedia("(prefers-reduced-motion)").matches) byId("speedEffects").checked = false;
  for (const field of remembered()) {
    if (stored[field.id] !== undefined) field[propertyOf(field)] = stored[field.id];
    preferences[field.id] = field[propertyOf(field)];
    field.addEventListener("input", () => {
      preferences[field.id] = field[propertyOf(field)];
      attempt(() => localStorage.setItem(KEY, JSON.stringify(preferences)));
    });
  }
  return preferences;
}

/** Who plays. Practice needs neither a pseudonym nor consent. */
export function player(recorded) {
  const [pseudonym, consent] = [byId("pseudonym").value.trim(), byId("consent").checked];
  if (recorded && !(pseudonym && consent)) {
    byId("tab-play").click();
    byId(pseudonym ? "consent" : "pseudonym").focus();
    const otherwise = document.body.dataset.match ? "" : ", or just practise";
    throw new Error(pseudonym ? `Tick the consent line first${otherwise}.` : "Choose a pseudonym first.");
  }
  return { pseudonym: pseudonym || "guest", consent: consent && Boolean(pseudonym) };
}

export const comfort = ({ vignette, snapTurning, adaptiveRotation }) => ({
  vignette,
  snap_turning: snapTurning,
  adaptive_rotation: adaptiveRotation,
});

/** Storage can be forbidden, full or damaged, and the game works without it. */
function attempt(act) {
  try {
    return act();
  } catch {
    return null;
  }
}
