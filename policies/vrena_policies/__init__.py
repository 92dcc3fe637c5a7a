"""Policies: the interfaces, the built-in bots and their training.

`training` makes a `Bot`, which is a manifest and some arrays. `catalogue` turns a bot or a name into a
`Policy`, and lists the module of each algorithm. `rollout` plays a policy and returns recordings.
"""

import lazy_loader

# The public names stand in the stub beside this file. Each loads at its first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
