"""The state of a player on hooks, and the command that such a player gives."""

from typing import Any

import numpy as np

PLAYER = np.dtype(
    [
        ("position", "f8", 3),
        ("velocity", "f8", 3),
        ("anchor", "f8", (2, 3)),
        ("eyes", "f8", 3),  # Where the rules take the head to be, from the body's centre.
        ("aim", "f4", (2, 3)),
        ("offset", "f4", (3, 3)),  # Of the left hand, the right hand and the head, from the body's centre.
        ("rotation", "f4", (3, 4)),
        ("button", "u1", 2),  # Numba has no arrays of booleans inside records.
        ("hooked", "u1", 2),
        ("grounded", "?"),
    ],
    align=True,
)
Player = Any
"""One record of `PLAYER`."""
HEAD = 2

# A command is a row of floats: for each hand an aim and a button, and then, in the mode `body`, an offset
# and a rotation for the left hand, the right hand and the head.
HOOK_SIZE = 4
POSE_SIZE = 7
AIM_COMMAND_SIZE = 2 * HOOK_SIZE
BODY_COMMAND_SIZE = AIM_COMMAND_SIZE + 3 * POSE_SIZE
POSE_RANGE_M = 4.0
"""An offset of 1 in a command is this far."""
