// The player's runs on the server, over the WebSocket that `protocol.py` describes.

import { CommandStream } from "./commands.js";
import { Playout, Track } from "./track.js";

export const nowS = () => performance.now() / 1000;

/** Tells `listeners` of `spawned(run)`, `ended(run, ending)`, `heard(message, run)` and `lost(reason)`. */
export class Session {
  constructor(game, listeners) {
    Object.assign(this, { game, listeners, socket: null, player: null, run: null });
    this.unfinished = new Map();
  }

  /** Connects if need be, so that playing again is also the way back from a dropped connection. */
  start(player, options) {
    if (!this.socket || JSON.stringify(player) !== JSON.stringify(this.player)) this.connect(player);
    this.send({ type: "start", ...options });
  }

  stop() {
    if (this.socket) this.send({ type: "stop" });
  }

  command(command) {
    if (this.run && !this.run.ending) this.run.commands.push(nowS(), command);
  }

  connect(player) {
    if (this.socket) {
      this.socket.onclose = this.socket.onmessage = this.socket.onopen = null;
      this.socket.close();
    }
    this.unfinished.clear();
    this.player = player;
    this.unsent = [];
    this.socket = new WebSocket(new URL("play", location.href).href.replace(/^http/, "ws"));
    this.socket.onopen = () => this.unsent.forEach((message) => this.send(message));
    this.socket.onmessage = (event) => this.hear(JSON.parse(event.data));
    this.socket.onclose = (event) => {
      this.socket = null;
      if (this.run)
        this.run.ending ??= { outcome: "stopped", time_s: this.run.playout.newestS, kept: "unknown" };
      this.listeners.lost(event.reason || "The connection to the server was lost.");
    };
    this.send({ type: "join", version: this.game.version, ...player });
  }

  send(message) {
    if (this.socket.readyState === WebSocket.CONNECTING) this.unsent.push(message);
    else if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  hear(message) {
    if (message.type === "spawned") this.unfinished.set(message.run, (this.run = this.newRun(message)));
    const run = this.unfinished.get(message.run);
    if (run && message.type === "ended") {
      this.unfinished.delete(message.run);
      run.ending = message;
      return this.listeners.ended(run, message);
    }
    if (message.avatars) {
      if (!run) return;
      const timeS = message.tick * this.game.tick_s;
      message.avatars.forEach((row, seat) => run.tracks[seat].append(timeS, row));
      if (message.type === "spawned") this.listeners.spawned?.(run);
      else run.playout.arrived(timeS, nowS());
    }
    this.listeners.heard?.(message, run);
  }

  newRun({ run, roster, you }) {
    const send = (command) => this.send({ type: "command", run, ...command });
    return {
      you,
      tracks: roster.map((seat) => new Track(seat)),
      playout: new Playout(),
      commands: new CommandStream(this.game.tick_s, send),
      ending: null,
    };
  }
}
