"""Policies: the interface, the built-in bots and their training.

`training` hands recordings to a `learned` kind, which makes a `bot`. `catalogue` turns a bot or a name into a
`policy`, which takes its arrays out through `stored`. `rollout` plays the policy, and gives recordings again.
`catalogue` also lists the module of each algorithm.
"""

import lazy_loader

# The public names stand in the stub beside this file. Each loads at its first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
