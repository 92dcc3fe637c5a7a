"""Studies of matches."""

from dataclasses import replace

import numpy as np
import pytest

from vrena_env import load_arena
from vrena_env.recording.match import MatchRecording
from vrena_env.recording.match_parquet import save_match
from vrena_env.storage.errors import InputError
from vrena_evaluation.filming.excerpts import highlight_start_s
from vrena_policies.catalogue import load_fighter
from vrena_policies.fighters.matches import play_matches
from vrena_survey import clip_ratings
from vrena_survey.building.leaks import find_leaks
from vrena_survey.building.selection import select_clips
from vrena_survey.building.settings import read_settings
from vrena_survey.study import load_study


@pytest.fixture(scope="module")
def matches():
    fighters = [load_fighter(name, "foundry") for name in ("duellist", "random")]
    return [
        each.recording
        for each in play_matches(fighters, range(3), mode="deathmatch", time_limit_s=15, recorded=3)
    ]


@pytest.fixture(scope="module")
def lives(matches):
    return [life for match in matches for life in match.lives()]


def rated(conditions):
    return select_clips(read_settings([], {"conditions": conditions, "examples": 0})).rated


def test_a_folder_of_matches_becomes_a_study_whose_ratings_find_their_lives(
    matches, lives, vrena, take, tmp_path
):
    for number, match in enumerate(matches):
        save_match(match, tmp_path / "cup" / f"{number}.parquet")
    flags = "--clips", 1, "--examples", 0, "--max-seconds", 1, "--size", "96x64", "--fps", 4, "--jobs", 1
    built = vrena("survey", "build", tmp_path / "cup", "--out", tmp_path / "study", *flags, "--json").json
    assert (built["conditions"], built["rehearsal"]) == ({"duellists": 1, "random": 1}, True)
    study = load_study(tmp_path / "study")
    assert "camera follows" in study.form.instructions
    take(study, lambda _, truths: 0 if truths == ["bot"] else 3)
    players = {life.fingerprint: life.info.player for life in lives}
    assert {players[each]: rating for each, rating in clip_ratings(study.folder).items()} == {
        "duellist": 0.5,
        "random": 0,
    }


def test_a_condition_takes_one_players_lives_from_shared_matches(lives):
    clips = rated({"random": lives, "stand-ins": {"recordings": lives, "player": "duellist"}})
    assert {(each.clip.policy, each.clip.player) for each in clips} == {
        ("random", "random"),
        ("stand-ins", "duellist"),
    }
    with pytest.raises(InputError, match="Its players are: duellist, random"):
        rated({"mine": {"recordings": lives, "player": "ada"}})
    with pytest.raises(InputError, match="name the condition after its player"):
        rated({"mine": lives})


def test_the_condition_of_people_leaves_out_the_bots_that_they_fought(lives):
    """The duellist is relabelled, only to take that path through the code."""
    relabelled = [
        replace(life, info=life.info.model_copy(update={"source": "human"})) if life.slot == 0 else life
        for life in lives
    ]
    assert {each.clip.player for each in rated({"people": relabelled})} == {"duellist"}


@pytest.mark.parametrize(("first_sight_s", "start_s"), [(0.5, 0), (6, 4.5), (14, 12), (None, 0)])
def test_a_clip_that_is_too_short_for_a_life_shows_its_first_fight(matches, first_sight_s, start_s):
    sees = np.zeros_like(matches[0]["sees"])
    if first_sight_s:
        sees[round(50 * first_sight_s) :, 0, 1] = True
    run = MatchRecording(matches[0].info, matches[0].channels | {"sees": sees}).follow(0)
    assert highlight_start_s(run, 3) == pytest.approx(start_s) and highlight_start_s(run, 60) == 0


def test_conditions_from_different_games_are_warned_of(matches):
    ctf = MatchRecording(matches[1].info.model_copy(update={"mode": "ctf"}), matches[1].channels)
    warnings = find_leaks(
        rated({"duellist": matches[0].lives(), "random": ctf.lives()}), np.inf, load_arena("foundry")
    )
    assert any("deathmatch against ctf" in each for each in warnings)


def test_conditions_that_play_for_different_teams_are_warned_of(matches):
    ctf = MatchRecording(matches[1].info.model_copy(update={"mode": "ctf"}), matches[1].channels)
    for match, warned in (ctf, True), (matches[1], False):
        clips = rated({"duellist": match.lives(), "random": match.lives()})
        warnings = find_leaks(clips, np.inf, load_arena("foundry"))
        assert any("Team colour" in each and "blue against red" in each for each in warnings) == warned


def test_a_life_of_a_moment_is_not_shown(matches):
    run = matches[0].follow(0)
    assert [each.footage.duration_s for each in rated({"duellist": [run[:100], run[100:301]]})] == [
        pytest.approx(4)
    ]
