import { getGame, getLevel } from "./api.js";
import { App } from "./app.js";
import { Renderer } from "./draw/renderer.js";
import { byId, notify } from "./page/elements.js";
import { livePreferences } from "./page/form.js";
import { wireMenu } from "./page/menu.js";
import { Solid, trianglesOf } from "./rays.js";
import { Sound } from "./sound.js";

export let app;

try {
  const [game, triangles] = await Promise.all([getGame(), getLevel().then(trianglesOf)]);
  const preferences = livePreferences();
  const renderer = new Renderer(byId("view"), triangles, game.arena);
  app = new App({ game, preferences, renderer, solid: new Solid(triangles), sound: new Sound(preferences) });
  await wireMenu(app, triangles);
} catch (error) {
  notify(error.message, "problem");
}
