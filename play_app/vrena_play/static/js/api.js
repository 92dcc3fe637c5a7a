// The server's HTTP routes. Addresses are relative, so that they keep the link's secret.

import { Track } from "./track.js";

async function request(path, method = "GET") {
  const response = await fetch(`api/${path}`, { method }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The server refused (${response.status}). Check your link.`);
}

const json = async (path, method) => (await request(path, method)).json();

export const getGame = () => json("game");
export const getLevel = async () => new Float32Array(await (await request("level")).arrayBuffer());
export const getLibrary = () => json("library");
export const getCoverage = () => json("coverage");
export const refine = () => json("refine", "POST");
export const getRun = async (id) => new Track(await json(`runs/${id}`));
export const playPolicy = async (id) => new Track(await json(`policies/${id}/run`, "POST"));
