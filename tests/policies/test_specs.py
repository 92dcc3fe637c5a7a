"""Naming a policy of one's own, and its options."""

import sys

import pytest

from vrena_policies import load_fighter, load_policy

MODULE = """
from __future__ import annotations
from typing import TYPE_CHECKING
import numpy as np
from vrena_policies import Policy

if TYPE_CHECKING:
    from vrena_env import Arena

class Mine(Policy):
    def __init__(self, arena: Arena, speed=1.0, shots=3, calm=False, label="", gain: float | None = None):
        super().__init__(arena)
        self.options = speed, shots, calm, label, gain

    def act(self, observations, rng): ...

class Homeless(Mine):
    def __init__(self, arena): ...

class Idle(Policy): ...

def passing_on(arena, **options): return Mine(arena, **options)
def needy(arena, model): ...
def with_array(arena, weights: np.ndarray = None): ...
def without_arena(): ...
def text(arena): return "policy"
"""


@pytest.fixture(autouse=True)
def own_module(tmp_path, monkeypatch):
    for name in "my_swinger.py", "json.py":
        (tmp_path / name).write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("my_swinger", None)


@pytest.mark.parametrize("place", ["my_swinger", "./my_swinger.py"])
def test_options_take_the_type_of_their_annotation_or_default(place):
    options = load_policy(f"{place}:Mine@Speed=2, shots = 4,calm=false,label=7,gain=1e-3").options
    assert options == (2, 4, False, "7", 0.001) and list(map(type, options)) == [float, int, bool, str, float]


def test_a_factory_that_takes_any_option_gets_text():
    assert load_policy("my_swinger:passing_on@label=7").options[3] == "7"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "There is no policy"),
        ("x" * 5000, "There is no policy"),
        (".my_swinger:Mine", "There is no policy"),
        ("nowhere:Mine", "Install it"),
        ("nowhere/my_swinger.py:Mine", "there is no file"),
        ("json.py:Mine", "another module is called json"),
        ("my_swinger:Yours", "no class or function Yours"),
        ("my_swinger:Idle", "lacks the method act"),
        ("my_swinger:Homeless", r"super\(\).__init__"),
        ("my_swinger:needy", "model"),
        ("my_swinger:without_arena", "called with the arena"),
        ("my_swinger:text", "gave a str"),
        ("my_swinger:with_array@weights=1", "Take a str"),
        ("my_swinger:Mine@pace=1", "Its options are: speed, shots"),
        ("my_swinger:Mine@speed=1,Speed=2", "each option once"),
        ("my_swinger:Mine@speed=1,calm", "each option once"),
        ("my_swinger:Mine@speed=nan", "at speed.*finite"),
        ("ppo@temperature=1e300", "at temperature"),
        ("duellist", "is a fighter"),
        (print, "is no policy"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_spec_is_refused(spec, message, refused):
    with refused(message):
        load_policy(spec)


def test_a_fighter_has_its_own_options_and_the_shared_ones(refused):
    with refused("Its options are: learning, navigator, reaction_s, adaptive"):
        load_fighter("orion@speed=1", "foundry")
    with refused("at reaction_s"):
        load_fighter("orion@reaction_s=0", "foundry")
