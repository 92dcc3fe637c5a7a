"""Giving a server's memory back to the system after respondents have left."""

import asyncio
import ctypes
import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_EVERY_S = 10


@asynccontextmanager
async def releasing_memory(app: object) -> AsyncIterator[None]:
    """The app's lifespan, during which unused memory is released at intervals."""
    gc.freeze()  # Collections now skip the libraries' own objects, and so stay short.
    task = asyncio.create_task(_release_at_intervals())
    try:
        yield
    finally:
        task.cancel()
        gc.unfreeze()


async def _release_at_intervals() -> None:
    # GNU's C library keeps freed memory until it is asked to return it.
    malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
    while True:
        await asyncio.sleep(_EVERY_S)
        gc.collect()  # A closed session is a reference cycle, and an idle process never collects by itself.
        if malloc_trim:
            malloc_trim(0)
