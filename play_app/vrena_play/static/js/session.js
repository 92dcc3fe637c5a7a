// The WebSocket to the server, and the runs that are played over it. `protocol.py` describes its messages.

import { CommandStream } from "./commands.js";
import { tabStore } from "./page/storage.js";
import { Playout, Track } from "./track.js";

const CHECK_S = 0.25;
const CONNECT_WITHIN_S = 5;
const SERVER_STOPPING = 1012; // A WebSocket close code.

export const nowS = () => performance.now() / 1000;

/**
 * Tells `listeners` of `received(message, run)`, `ended(run, ending)` and `lost(reason, canRetry)`.
 * `canRetry` is false when the server has refused the page, or has stopped.
 */
export class Session {
  socket = null;
  player = null;
  run = null;
  /** The runs whose ending has not come yet, by number. */
  unfinished = new Map();

  constructor(game, listeners) {
    this.game = game;
    this.listeners = listeners;
    setInterval(() => this.checkForStall(), 1000 * CHECK_S);
  }

  /** Sends a message as `player`. It connects if need be, so playing again also mends a lost connection. */
  sendAs(player, message) {
    if (!this.socket || JSON.stringify(player) !== JSON.stringify(this.player)) this.connect(player);
    this.send(message);
  }

  send(message) {
    if (this.socket?.readyState === WebSocket.CONNECTING) this.unsent.push(message);
    else if (this.socket?.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  command(command) {
    if (this.run && !this.run.ending) this.run.commands.push(nowS(), command);
  }

  connect(player) {
    this.disconnect();
    this.player = player;
    this.unsent = [];
    this.patienceS = Math.max(CONNECT_WITHIN_S, this.game.stall_s);
    this.socket = new WebSocket(new URL("play", location.href).href.replace(/^http/, "ws"));
    this.socket.onopen = () => this.unsent.forEach((message) => this.send(message));
    this.socket.onmessage = (event) => this.receive(JSON.parse(event.data));
    this.socket.onclose = ({ code, reason }) => {
      if (code === SERVER_STOPPING) this.lose("The server has stopped.", false);
      else this.lose(reason || "The connection to the server was lost.", !reason);
    };
    this.send({ type: "join", version: this.game.version, tab: tabId(), ...player });
  }

  disconnect() {
    if (!this.socket) return;
    this.socket.onclose = this.socket.onmessage = this.socket.onopen = null;
    this.socket.close();
    this.socket = null;
  }

  /** Gives up on the endings that have not come. */
  abandonRuns() {
    for (const run of this.unfinished.values()) run.ending = { outcome: "stopped", kept: "unknown" };
    this.unfinished.clear();
  }

  /** It counts checks and not the clock, so that a pause of the page itself is no stall. */
  checkForStall() {
    if (!this.socket) return;
    this.patienceS -= CHECK_S;
    if (this.patienceS < 0) this.lose("The connection to the server has stalled.", true);
  }

  lose(reason, canRetry) {
    this.disconnect();
    this.listeners.lost(reason, canRetry);
  }

  receive(message) {
    this.patienceS = this.game.stall_s;
    if (message.type === "spawned") {
      this.run = this.newRun(message);
      this.unfinished.set(message.run, this.run);
    }
    const run = this.unfinished.get(message.run);
    if (message.avatars && !run) return;
    if (message.avatars) {
      const timeS = message.tick * this.game.tick_s;
      message.avatars.forEach((row, slot) => run.tracks[slot].append(timeS, row));
      if (message.type !== "spawned") run.playout.arrived(timeS, nowS());
    }
    if (message.type === "ended" && run) {
      this.unfinished.delete(message.run);
      run.ending = message;
      this.listeners.ended(run, message);
    } else {
      this.listeners.received(message, run);
    }
  }

  newRun({ run, roster, you }) {
    const send = (command) => this.send({ run, ...command });
    return {
      you,
      tracks: roster.map((player) => new Track(player)),
      playout: new Playout(),
      commands: new CommandStream(this.game.tick_s, send),
      ending: null,
    };
  }
}

let knownTabId;

/** A random id that outlasts a reload. With it, the server drops this tab's stalled connection at once. */
function tabId() {
  knownTabId ??= tabStore.get("tab") ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  tabStore.set("tab", knownTabId);
  return knownTabId;
}
