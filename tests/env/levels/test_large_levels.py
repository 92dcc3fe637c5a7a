import numpy as np
import pytest
import tomli_w

from vrena_env.arena.loading import load_arena
from vrena_env.locomotion.hooks.navigation import goal_field, read_field


@pytest.mark.parametrize("degrees", [0, 30])
def test_the_way_does_not_leak_through_a_thin_wall_where_the_lattice_is_coarse(tmp_path, degrees):
    along = np.array([np.sin(np.radians(degrees)), 0, np.cos(np.radians(degrees))])
    across, up = np.cross((0, 1, 0), along), np.array([0, 1, 0])
    ground = [(x, 0, z) for x, z in [(-150, -150), (-150, 150), (150, 150), (150, -150)]]
    wall = [
        (side * along + height * up).tolist() for side, height in [(-40, 0), (40, 0), (40, 40), (-40, 40)]
    ]
    level = {"panel": [{"corners": ground}, {"corners": wall}], "flag": [{"position": (4 * across).tolist()}]}
    (tmp_path / "level.toml").write_text(tomli_w.dumps(level))
    field = goal_field(load_arena(tmp_path / "level.toml"))
    assert field.cell_m > 2

    at_the_wall = np.linspace(-5, 5, 41)[:, None] * along + up
    assert read_field(field, at_the_wall + 0.5 * across)[0].max() < 12
    assert read_field(field, at_the_wall - 0.5 * across)[0].min() > 65

    before_its_end = np.linspace(30, 36, 13)[:, None] * along + up - 0.5 * across
    assert (read_field(field, before_its_end)[1] @ along > before_its_end @ along).all()
