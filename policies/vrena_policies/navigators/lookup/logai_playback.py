"""Lays a table out so that the Log AI tool's navigator plays it as ours does, and warns where it cannot.

The tool's navigator
- skips a section's first line;
- fires a line's action at the start of the interval that leads up to the line;
- adds 0.2 s to the first interval of a section, in which the limbs move to the new pose;
- overwrites the time of a played section's last line with a time just before the next section's first;
- stops for good where neither the head's sector nor any of its 26 neighbours has a section.
"""

import logging

import numpy as np
from scipy.spatial import KDTree

from vrena_env.arena.arena import Arena
from vrena_env.recording.logai.channels import IDLE, with_actions
from vrena_env.recording.logai.grid import recounted
from vrena_env.recording.logai.lines import Columns
from vrena_policies.navigators.lookup.coverage import playable_sectors
from vrena_policies.navigators.lookup.table import Lines, LookupTable

_SHORT_LINE_S = 0.1
_GAPS_NAMED = 5
_log = logging.getLogger("vrena")


def lines_to_play(poses: Columns, section: Lines) -> tuple[Columns, np.ndarray]:
    """Return the tool's lines for a section, and the row of the section that each line comes from.

    Every row gives an idle line, followed by a line at the same time for each action. The interval before
    an action is then empty, so the action fires on time. A spare idle line at each end is there for the
    tool to skip and to overwrite. Times start at 0, so that an overwritten time is always in the past.
    """
    columns, rows = with_actions(poses, section.press, section.release, section.target)
    is_action = columns["action"] != IDLE
    # The idle lines come first, so a stable sort by row keeps each one before its row's actions.
    idle_rows = np.r_[0, np.arange(len(section.time))]
    last_row = idle_rows[-1:]
    all_rows = np.concatenate([idle_rows, rows[is_action], last_row])
    action = np.full(len(all_rows), IDLE)
    action[len(idle_rows) : -1] = columns["action"][is_action]
    target = np.zeros((len(all_rows), 3))
    target[len(idle_rows) : -1] = columns["targetPoint"][is_action]

    order = np.argsort(all_rows, kind="stable")
    line_rows = all_rows[order]
    lines = {name: values[line_rows] for name, values in poses.items()}
    time = lines["time"] - section.time[0]
    return lines | {"time": time, "action": action[order], "targetPoint": target[order]}, line_rows


def warn_of_gaps(table: LookupTable, arena: Arena | None) -> None:
    """Warn of the sectors in which the tool's navigator would find no section, and so stop.

    It looks where the table's sections end and, if the arena is known, wherever a player can stand.
    """
    sectors = table.grid.index(table.lines.head_position[table.starts[1:] - 1])
    if arena:
        sectors = np.vstack([sectors, playable_sectors(arena, table.grid)])
    sectors = np.unique(sectors, axis=0)
    sectors_apart, _ = KDTree(table.filled[0]).query(sectors, p=np.inf)
    gaps = recounted(table.grid, sectors[sectors_apart > 1])
    if len(gaps):
        named = ", ".join(str(tuple(gap)) for gap in gaps[:_GAPS_NAMED].tolist())
        _log.warning(
            "The tool's navigator stops where a sector and its 26 neighbours are all empty. That is so in "
            f"{len(gaps):,} of the {len(sectors):,} sectors where it can land, such as {named}. "
            "Record play there, or refine with a larger --unit-size."
        )


def warn_of_short_lines(table: LookupTable, interval_s: float | None) -> None:
    """Warn if the lines are so close in time that the tool, which needs two frames for each, falls behind."""
    gaps_s = np.diff(table.lines.time)
    gaps_s = gaps_s[gaps_s > 0]
    if len(gaps_s) and max(interval_s or 0.0, float(np.median(gaps_s))) < _SHORT_LINE_S:
        _log.warning(
            "The tool's navigator needs two frames for each line, so it would play this table too slowly. "
            "Give --interval 0.2 for a table that it is to play."
        )
