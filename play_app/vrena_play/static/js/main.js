// Loads the game, and starts the page.

import { getGame, getLevel } from "./api.js";
import { App } from "./app.js";
import { Renderer } from "./draw/renderer.js";
import { HowTo } from "./how_to.js";
import { byId, notify } from "./page/elements.js";
import { describeGame, wireMenu } from "./page/menu.js";
import { livePreferences } from "./page/preferences.js";
import { RayCaster, trianglesOf } from "./rays.js";
import { Sound } from "./sound.js";
import { travelOf } from "./travel.js";

export let app;

try {
  const [game, triangles] = await Promise.all([getGame(), getLevel().then(trianglesOf)]);
  describeGame(game);
  const preferences = livePreferences();
  const renderer = new Renderer(byId("view"), triangles, game.arena);
  if (game.match?.mode === "deathmatch") renderer.flags = [];
  const rays = new RayCaster(triangles);
  const sound = new Sound(preferences);
  app = new App({ game, travel: travelOf(game), preferences, renderer, rays, sound, howTo: new HowTo() });
  await wireMenu(app, triangles);
} catch (error) {
  notify(error.message, "problem");
}
