"""The game in a browser or a headset, and the server that records it."""

from vrena_play.server import PlayServer
from vrena_play.settings import PlaySettings

__all__ = ["PlayServer", "PlaySettings"]
