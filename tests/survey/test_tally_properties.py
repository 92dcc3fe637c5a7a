"""What must hold of any tally. The answers are drawn at random."""

import csv
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vrena_survey import export_study, tally_file, tally_study
from vrena_survey.questions import ATTENTION, HUMANNESS, Answer, Question
from vrena_survey.respondents import open_store
from vrena_survey.study import Clip, Form, Key, load_study, write_document
from vrena_survey.tally.ratings import Ratings
from vrena_survey.tally.results import tally


@st.composite
def studies(draw, paired=None):
    """Respondents rate any of the clips. There are one or two policies, and people's clips share players."""
    paired = draw(st.booleans()) if paired is None else paired
    levels = 2 if paired else draw(st.integers(2, 7))
    players = draw(st.lists(st.sampled_from([None, "ann", "bob", "cy"]), min_size=1, max_size=4))
    policies = draw(st.lists(st.sampled_from("xy"), min_size=1, max_size=4))
    people = {f"h{n}": Clip(truth="human", policy="people", player=name) for n, name in enumerate(players)}
    bots = {f"b{n}": Clip(truth="bot", policy=name) for n, name in enumerate(policies)}
    pages = [*product(people, bots), *product(bots, people)] if paired else [(c, "") for c in people | bots]
    rated = st.dictionaries(st.sampled_from(pages), st.integers(0, levels - 1), min_size=1, max_size=8)
    answers = {
        f"r{number}": [Answer(HUMANNESS, clip, level, "", other) for (clip, other), level in theirs.items()]
        for number, theirs in enumerate(draw(st.lists(rated, min_size=1, max_size=8)))
    }
    question = Question(id=HUMANNESS, text="Who plays?", options=tuple("abcdefg"[:levels]))
    return Ratings("Random answers", [question], people | bots, answers)


def figures(result):
    """Every number and verdict that is about the answers, by its place in the JSON."""

    def flat(value, place):
        if isinstance(value, dict | list | tuple):
            for name, part in value.items() if isinstance(value, dict) else enumerate(value):
                yield from flat(part, f"{place}/{name}")
        else:
            yield place, value

    whole = result.as_json()
    whole["clips"] = {name: clip["counts"] for name, clip in whole["clips"].items()}
    return dict(flat({name: whole[name] for name in whole.keys() - {"title", "notes", "questions"}}, ""))


@given(studies())
def test_fractions_sum_to_one_and_intervals_hold_their_estimates(ratings):
    result = tally(ratings)
    assert result.right + result.wrong + result.undecided == pytest.approx(1)
    assert sum(result.right_by_confidence) == pytest.approx(result.right)
    assert sum(result.wrong_by_confidence) == pytest.approx(result.wrong)
    policies = result.policies.values()
    for figure in [result.accuracy, result.auc, *(f for p in policies for f in (p.humanness, p.auc))]:
        assert figure is None or 0 <= figure.interval[0] <= figure.value <= figure.interval[1] <= 1
    for policy in filter(lambda policy: policy.auc, policies):
        (low, high), (near_low, near_high) = policy.auc.interval, policy.equivalence_interval
        assert low <= near_low <= near_high <= high
        assert (policy.verdict == "told apart") == (not low <= 0.5 <= high)


@given(studies())
def test_the_tally_agrees_with_a_count_by_hand(ratings):
    top, answers = len(ratings.questions[0].options) - 1, sum(ratings.answers.values(), [])  # noqa: RUF017
    human = {name: clip.truth == "human" for name, clip in ratings.clips.items()}
    if answers[0].other_clip:
        scores = beaten = [float(human[a.other_clip if a.choice else a.clip]) for a in answers]
    else:
        scores = [0.5 if a.choice == top / 2 else (a.choice > top / 2) == human[a.clip] for a in answers]
        sides = ([a.choice for a in answers if human[a.clip] == side] for side in (True, False))
        beaten = [(ours > theirs) + (ours == theirs) / 2 for ours, theirs in product(*sides)]
    result = tally(ratings)
    assert (result.respondents, result.answers) == (len(ratings.answers), len(answers))
    shares = [scores.count(score) / len(scores) for score in (1, 0, 0.5)]
    assert [result.right, result.wrong, result.undecided] == pytest.approx(shares)
    assert result.accuracy.value == pytest.approx(sum(scores) / len(scores))
    assert (result.auc and result.auc.value) == (pytest.approx(sum(beaten) / len(beaten)) if beaten else None)


@given(studies(), st.randoms(use_true_random=True))
def test_the_order_of_rows_and_the_names_of_respondents_do_not_matter(ratings, rng):
    def shuffled(items):
        return rng.sample(list(items), len(items))

    answers = {f"new {n}": shuffled(theirs) for n, theirs in enumerate(shuffled(ratings.answers.values()))}
    other = replace(ratings, answers=answers, clips=dict(shuffled(ratings.clips.items())))
    assert figures(tally(other)) == pytest.approx(figures(tally(ratings)))


@given(studies())
def test_a_mirrored_key_swaps_right_and_wrong(ratings):
    opposite = {"human": Clip(truth="bot", policy="x"), "bot": Clip(truth="human", policy="people")}
    result = tally(ratings)
    mirrored = tally(replace(ratings, clips={name: opposite[c.truth] for name, c in ratings.clips.items()}))
    assert (mirrored.right, mirrored.wrong) == (result.wrong, result.right)
    assert mirrored.right_by_confidence == result.wrong_by_confidence
    assert result.auc is None or mirrored.auc.value == pytest.approx(1 - result.auc.value)


def written(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def tallied(answers, ratings, **options):
    rows = [[name, clip.truth, clip.policy, clip.player] for name, clip in ratings.clips.items()]
    key = written(answers.with_name("key.csv"), [["clip", "truth", "policy", "player"], *rows])
    return figures(tally_file(answers, key, scale=ratings.questions[0].options, **options))


@given(studies(paired=False))
def test_a_file_gives_the_same_tally_with_respondents_in_rows_or_in_columns(ratings):
    labels = ratings.questions[0].options
    given = {who: {a.clip: labels[a.choice] for a in theirs} for who, theirs in ratings.answers.items()}
    rows = [
        ["id", *ratings.clips],
        *([who, *map(theirs.get, ratings.clips)] for who, theirs in given.items()),
    ]
    with tempfile.TemporaryDirectory() as folder:
        for table in rows, zip(*rows, strict=True):
            answers = written(Path(folder) / "answers.csv", table)
            assert tallied(answers, ratings) == pytest.approx(figures(tally(ratings)))


@settings(max_examples=12)  # The store waits for the disk.
@given(studies(paired=False), st.data())
def test_the_tally_of_an_export_is_that_of_its_study(ratings, data):
    options = data.draw(
        st.fixed_dictionaries(
            {}, optional={"keep_unfinished": st.booleans(), "keep_inattentive": st.booleans()}
        )
    )
    texts = {"title": "", "consent": "", "instructions": "", "design": "thesis", "rehearsal": False}
    form = Form(id="0", questions=ratings.questions, durations_s=dict.fromkeys(ratings.clips, 1), **texts)
    with tempfile.TemporaryDirectory() as name:
        study, export = Path(name), Path(name) / "export.csv"
        write_document(form, study / "study.json")
        write_document(Key(study="0", clips=ratings.clips), study / "key.json")
        with open_store(load_study(study)) as store:
            for place, (who, theirs) in enumerate(ratings.answers.items()):
                finished, attentive = (place == 0 or data.draw(st.booleans()) for _ in range(2))
                store.join(who, lambda _, pages=2 - finished: [{}] * pages)
                store.save(who, 0, [*theirs, Answer(ATTENTION, choice=int(attentive))])
        export_study(study, export)
        assert tallied(export, ratings, **options) == pytest.approx(figures(tally_study(study, **options)))
