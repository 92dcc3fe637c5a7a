"""The queue in which the pages' messages wait for the database, so that a rush only makes them wait."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from vrena_survey.hosting.interview import respond
from vrena_survey.store import Store, StoreError
from vrena_survey.study import Study


class QueuedMessage(NamedTuple):
    query: Mapping[str, str]
    message: object
    response: Future[dict[str, Any]]


class MessageQueue:
    """Answers messages in the order that they came, with a thread for each of the store's connections.

    The messages that are waiting share one commit. A commit waits for the disk, so one for each message
    would limit the server to a few dozen pages a second on a slow disk.
    """

    def __init__(self, study: Study, store: Store) -> None:
        self._study = study
        self._store = store
        self._waiting: SimpleQueue[QueuedMessage] = SimpleQueue()
        self._threads = ThreadPoolExecutor(store.connections)

    async def respond(self, query: Mapping[str, str], message: object) -> dict[str, Any]:
        """The response to a message. It comes only once the message's reply is committed."""
        queued = QueuedMessage(query, message, Future())
        self._waiting.put(queued)
        self._threads.submit(self._answer_waiting)
        return await asyncio.wrap_future(queued.response)

    def close(self) -> None:
        self._threads.shutdown()

    def _answer_waiting(self) -> None:
        batch: list[QueuedMessage] = []
        with suppress(Empty):
            while len(batch) < self._store.batch_size:
                queued = self._waiting.get_nowait()
                if queued.response.set_running_or_notify_cancel():
                    batch.append(queued)
        try:
            responses = self._respond_to_all(batch)
        except Exception as error:
            for queued in batch:
                queued.response.set_exception(error)
        else:
            for queued, response in zip(batch, responses, strict=True):
                queued.response.set_result(response)

    def _respond_to_all(self, batch: list[QueuedMessage]) -> list[dict[str, Any]]:
        def respond_to_each() -> list[dict[str, Any]]:
            return [respond(self._study, self._store, each.query, each.message) for each in batch]

        if len(batch) > 1:
            with suppress(StoreError), self._store.one_commit():
                return respond_to_each()
        # If the shared commit failed, nothing was stored. Each message now succeeds or fails by itself.
        return respond_to_each()
