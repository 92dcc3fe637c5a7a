"""The game in a browser or a headset, and the server that records it."""

import lazy_loader

# The public names stand in the stub beside this file. Each loads at its first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
