"""Whether `vrena play` holds real time for 20 players.

Scripted clients in a second process speak the page's protocol over loopback, 50 commands a second each, and
restart every few seconds so that runs are being saved. Their runs go to a temporary folder.
"""

import asyncio
import itertools
import json
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
from websockets.asyncio.client import connect

from vrena_env.arena.physics import TICK_S
from vrena_play import PlayServer, PlaySettings

PLAYERS = 20
LASTING_S = 12.0


async def play(url: str, number: int) -> np.ndarray:
    """Play as one page does, and return the time at which each state arrived."""
    rng = np.random.default_rng(number)
    arrivals = []
    run = 0
    async with connect(f"ws{url[4:]}play", origin=url.rstrip("/"), proxy=None) as socket:

        async def send(kind: str, **fields: object) -> None:
            await socket.send(json.dumps({"type": kind, **fields}))

        async def listen() -> None:
            async for message in socket:
                if json.loads(message)["type"] == "state":
                    arrivals.append(time.monotonic())

        listening = asyncio.create_task(listen())
        await send("join", version=1, pseudonym=f"script-{number}", consent=True)
        began_s = time.monotonic()
        for tick in range(round(LASTING_S / TICK_S)):
            if tick % (200 + 5 * number) == 0:
                run += 1
                await send("start", device="vr", recorded=True)
            hand = tick // 30 % 2
            pose = [*rng.normal(0, 0.2, 3), 0, 1, 0, 0]
            aims = rng.normal((0, 0.6, 1), 0.1, (2, 3)).tolist()
            await send(
                "command", run=run, aims=aims, buttons=[hand == 0, hand == 1], head=pose, hands=[pose] * 2
            )
            await asyncio.sleep(began_s + (tick + 1) * TICK_S - time.monotonic())
        listening.cancel()
    return np.array(arrivals)


def post(url: str, path: str) -> None:
    request = Request(url + path, method="POST", headers={"Origin": url.rstrip("/")})
    build_opener(ProxyHandler({})).open(request).close()


def play_all(url: str, library_busy: bool) -> list[np.ndarray]:
    async def everyone() -> list[np.ndarray]:
        players = asyncio.gather(*(play(url, number) for number in range(PLAYERS)))
        paths = itertools.cycle(["api/refine", "api/policies/0/run"])
        while library_busy and not players.done():
            await asyncio.to_thread(post, url, next(paths))
        return await players

    return asyncio.run(everyone())


def main() -> None:
    clients = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with (
        tempfile.TemporaryDirectory() as out,
        clients,
        PlayServer(PlaySettings(out, port=0, seed=0)) as server,
    ):
        for title, library_busy in (
            ("playing", False),
            ("while another refines and watches without pause", True),
        ):
            cpu_s = time.process_time()
            saved = server.saved
            arrivals = clients.submit(play_all, server.url, library_busy).result()
            cpu_s = time.process_time() - cpu_s
            game_s = np.mean([len(each) for each in arrivals]) * TICK_S
            pace = min((len(each) - 1) * TICK_S / (each[-1] - each[0]) for each in arrivals)
            gap = np.percentile(np.concatenate([np.diff(each) for each in arrivals]), 99) / TICK_S
            print(f"{PLAYERS} players, {title} ({server.saved - saved} runs saved)")
            print(f"  game time / wall time, slowest player  {pace:.3f}  (target 1)")
            print(f"  99th percentile gap / tick             {gap:.2f}")
            print(f"  server's CPU time / game time          {cpu_s / game_s:.2f}  (cores that it needs)")


if __name__ == "__main__":
    main()
