// The fields under Options, which this browser remembers.

import { byId } from "./elements.js";
import { browserStore } from "./storage.js";

const STORED_AS = "play-1";

/** An object that always holds the fields' present values, by their ids. */
export function livePreferences() {
  const preferences = {};
  const stored = browserStore.get(STORED_AS) ?? {};
  if (matchMedia("(prefers-reduced-motion)").matches) byId("speedEffects").checked = false;
  for (const field of document.querySelectorAll("[data-remember]")) {
    const property = field.type === "checkbox" ? "checked" : "value";
    if (stored[field.id] !== undefined) field[property] = stored[field.id];
    preferences[field.id] = field[property];
    field.addEventListener("input", () => {
      preferences[field.id] = field[property];
      browserStore.set(STORED_AS, preferences);
    });
  }
  return preferences;
}

export const comfortOptions = ({ vignette, snapTurning, adaptiveRotation }) => ({
  vignette,
  snap_turning: snapTurning,
  adaptive_rotation: adaptiveRotation,
});
