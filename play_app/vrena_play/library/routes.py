"""The library's HTTP routes. Background workers answer them, so that they never stall the game."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from vrena_env.arena.arena import Arena
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import contents
from vrena_play.background_worker import BackgroundTimeout, BackgroundWorker
from vrena_play.library.library import RunLibrary, Unavailable
from vrena_play.settings import PlaySettings

MOST_WAITING = 32
"""How many requests may wait for one worker."""
LOADING_LIMIT_S = 600.0
RUN_LIMIT_S = 60.0
_QUICKLY_READ_RUNS = 500
"""About as many runs as the library reads in a second or two."""


class LibraryRoutes:
    """Each `--policy` has a worker of its own, so that one which hangs holds up nothing else."""

    def __init__(self, arena: Arena, settings: PlaySettings, seeds: Iterator[int]) -> None:
        new_library = partial(RunLibrary, arena, settings)
        self._seeds = seeds
        self._folder = Path(settings.out)
        self._main_worker = BackgroundWorker("the list of runs", new_library)
        self._policy_workers = {
            str(place): BackgroundWorker(f"--policy {spec}", new_library)
            for place, spec in enumerate(dict.fromkeys(settings.policies))
        }
        self._waiting = dict.fromkeys([self._main_worker, *self._policy_workers.values()], 0)

    def load_policies(self) -> None:
        """Load each `--policy`, so that a bad one is reported before anyone plays."""
        loading = [
            worker.submit(RunLibrary.load_policy, place) for place, worker in self._policy_workers.items()
        ]
        for each in loading:
            each.result()

    def read_ahead(self) -> None:
        """Start to read a large folder, so that the first person to open the list does not wait."""
        if len(contents(self._folder)) > _QUICKLY_READ_RUNS:
            self._main_worker.submit(RunLibrary.coverage)

    def routes(self) -> list[Route]:
        ask = partial(self._ask, self._main_worker)
        return [
            _route("GET", "/api/library", partial(ask, RunLibrary.listing)),
            _route("GET", "/api/runs/{fingerprint}", partial(ask, RunLibrary.run_track)),
            _route("GET", "/api/coverage", partial(ask, RunLibrary.coverage)),
            _route("POST", "/api/refine", partial(ask, RunLibrary.refine)),
            _route("POST", "/api/policies/{place}/run", self._play_policy),
        ]

    def close(self) -> None:
        for worker in self._waiting:
            worker.close()

    async def _play_policy(self, place: str) -> bytes:
        worker = self._policy_workers.get(place, self._main_worker)
        seed = next(self._seeds)
        try:
            await self._ask(worker, RunLibrary.load_policy, place, limit_s=LOADING_LIMIT_S)
            return await self._ask(worker, RunLibrary.policy_track, place, seed, limit_s=RUN_LIMIT_S)
        except BackgroundTimeout as error:
            logging.getLogger("vrena").error("Error: %s", error)
            raise Unavailable("That policy did not finish its run in time, so it was stopped.") from None

    async def _ask(
        self, worker: BackgroundWorker, method: Callable[..., Any], *arguments: Any, **limit: float
    ) -> Any:
        if self._waiting[worker] >= MOST_WAITING:
            raise Unavailable("The server is busy. Try again in a moment.")
        self._waiting[worker] += 1
        try:
            return await asyncio.wrap_future(worker.submit(method, *arguments, **limit))
        finally:
            self._waiting[worker] -= 1


def _route(verb: str, path: str, answer: Callable[..., Awaitable[Any]]) -> Route:
    """A route that calls `answer` with the path's parameters, and sends its result as JSON."""

    async def endpoint(request: Request) -> Response:
        try:
            result = await answer(*request.path_params.values())
        except Unavailable as reason:
            return JSONResponse({"error": str(reason)}, 409)
        except Exception as error:  # A user's policy can raise anything.
            logging.getLogger("vrena").error("Error: %s", error, exc_info=not isinstance(error, InputError))
            return JSONResponse({"error": "That did not work. The server's terminal says why."}, 500)
        if isinstance(result, bytes):
            return Response(result, media_type="application/json")
        return JSONResponse(result)

    return Route(path, endpoint, methods=[verb])
