import shutil

import openpyxl
import pandas as pd
import pytest

from vrena_survey import export_study, tally_file, tally_study
from vrena_survey.questions import DESIGNS, GAMING, SEVEN_POINTS, Answer
from vrena_survey.store import Store
from vrena_survey.study import Clip
from vrena_survey.tally.ratings import Ratings
from vrena_survey.tally.report import report_html
from vrena_survey.tally.results import tally

MARKUP = '=HYPERLINK("x") <script>alert(1)</script>'


def knowing(question, truths):
    """A respondent who is always right, and sure."""
    if question == "reason":
        return MARKUP
    if len(truths) == 2:
        return truths.index("human")
    top = 3 if question in ("moving", "turning", "looking", "walls", "route") else 6
    return top * (truths != ["bot"]) if truths else 2


@pytest.mark.parametrize("design", DESIGNS)
def test_each_design_runs_from_consent_to_verdict(make_study, take, vrena, tmp_path, design):
    study = make_study(design=design, clips=3)
    for _ in range(8):
        take(study, knowing)
    result = vrena("survey", "tally", study.folder, "--json", "--out", tmp_path / "results.html").json
    assert [result[name] for name in ("respondents", "right", "wrong", "undecided")] == [8, 1, 0, 0]
    assert result["answers"] == (24 if design == "paired" else 48)
    lookup, people = result["policies"]["lookup"], result["policies"]["volunteers"]
    assert (lookup["verdict"], lookup["auc"]["value"]) == ("told apart", pytest.approx(1))
    assert (lookup["humanness"]["value"], people["humanness"]["value"]) == (0, 1)
    assert lookup["binomial_p" if design == "paired" else "fisher_p"] < 1e-6
    assert len(result["questions"]) == (9 if design == "aspects" else 1)
    assert all(len(clip["reasons"]) == 8 for clip in result["clips"].values())
    page = (tmp_path / "results.html").read_text()
    assert "&lt;script&gt;alert" in page
    assert "<script" not in page
    assert "told apart" in vrena("survey", "tally", study.folder).out


def test_who_is_left_out_is_said(make_study, take, vrena):
    study = make_study(attention_checks=1)
    take(study, knowing)
    take(study, knowing, attentive=False)
    take(study, knowing, stop_at=2)
    usual = vrena("survey", "tally", study.folder, "--json")
    assert (usual.json["respondents"], usual.json["answers"]) == (2, 5)
    assert "missed an attention check: 1. They are left out" in usual.err
    assert "did not finish: 1. Their answers count" in usual.err
    other = vrena("survey", "tally", study.folder, "--json", "--keep-inattentive", "--drop-unfinished")
    assert (other.json["respondents"], other.json["answers"]) == (2, 8)


def test_a_study_without_answers_has_no_figures(make_study, vrena, tmp_path):
    study = make_study()
    result = vrena("survey", "tally", study.folder, "--json", "--out", tmp_path / "results.html").json
    assert (result["respondents"], result["right"]) == (0, None)
    assert result["policies"]["lookup"]["verdict"] == "not enough data"
    assert "No clip has been rated yet" in (tmp_path / "results.html").read_text()
    assert vrena("survey", "export", study.folder, "--json").json["rows"] == 0
    assert not (study.folder / "answers.sqlite").exists()
    assert "no such database" in vrena("survey", "tally", study.folder, "--database", tmp_path / "typo").err


def test_the_margin_cannot_be_chosen_after_the_answers(make_study, vrena):
    result = vrena("survey", "tally", make_study().folder, "--margin", 0.3)
    assert (result.code, "fixed when it was built" in result.err) == (2, True)


def test_exports_are_tidy_and_hold_no_formula(make_study, take, vrena, tmp_path, database):
    study = make_study()
    for number in range(3):
        take(study, knowing, query={"PROLIFIC_PID": f"p{number}"}, database=database)
    assert vrena("survey", "delete", study.folder, "p1", "--database", database).code == 0
    assert vrena("survey", "delete", study.folder, "p1", "--database", database).code == 2
    for name in ("answers.csv", "answers.xlsx"):
        done = vrena(
            "survey", "export", study.folder, "--out", tmp_path / name, "--database", database, "--json"
        )
        assert done.json["rows"] == 2 * (2 + 4 * 2)
    table = pd.read_csv(tmp_path / "answers.csv")
    assert set(table.prolific_pid) == {"p0", "p2"}
    assert table.groupby("policy").humanness.mean().to_dict() == {"lookup": 0, "volunteers": 1}
    assert set(table.answer[table.question == "reason"]) == {f"'{MARKUP}"}
    assert (set(table.response_s), table.page_s.min() >= 5) == ({1.5}, True)
    workbook = openpyxl.load_workbook(tmp_path / "answers.xlsx")
    assert {cell.data_type for row in workbook["answers"] for cell in row if cell.value == MARKUP} == {"s"}

    again = vrena(
        "survey", "tally", tmp_path / "answers.xlsx", "--key", tmp_path / "answers.xlsx", "--json"
    ).json
    assert (again["respondents"], again["answers"], again["right"]) == (2, 8, 1)
    assert "--force" in vrena("survey", "export", study.folder, "--out", tmp_path / "answers.csv").err


def test_ratings_need_no_study_and_no_videos(tmp_path):
    opponents = {"Fox": Clip(truth="human", policy="people"), "Owl": Clip(truth="bot", policy="lookup")}
    with Store(tmp_path / "live.sqlite", "match") as store:
        store.join("ann", lambda _: ["rate the opponents"])
        store.save("ann", 0, [Answer("humanness", "Fox", 5), Answer("humanness", "Owl", 3)])
        answers = {each.id: each.steps[0].answers for each in store.respondents()}
    result = tally(Ratings("A match", [SEVEN_POINTS], opponents, answers))
    assert (result.right, result.undecided, result.accuracy.value) == (0.5, 0.5, 0.75)


def test_fishers_test_gives_tastan_and_sukthankars_figure():
    """Their table 3 has 5 and 11 calls of "human" in 13, with a one-sided p of 0.02. Ours is two-sided."""
    clips = {name: Clip(truth="bot", policy=name) for name in ("stock", "learned")}
    answers = {
        str(n): [Answer("humanness", "stock", 6 * (n < 5)), Answer("humanness", "learned", 6 * (n < 11))]
        for n in range(13)
    }
    result = tally(Ratings("Two bots", [SEVEN_POINTS], clips, answers))
    assert round(result.questions["humanness"].contrasts[0].fisher_p / 2, 2) == 0.02
    assert (result.rehearsal, result.policies["stock"].verdict) == (True, "not enough data")


def test_few_players_widen_the_interval():
    def width(players):
        clips = {f"h{n}": Clip(truth="human", policy="people", player=players[n // 4]) for n in range(12)}
        clips |= {f"b{n}": Clip(truth="bot", policy="lookup") for n in range(12)}
        levels = {name: 3 if name[0] == "b" else 2 + int(name[1:]) // 4 for name in clips}
        answers = {str(r): [Answer("humanness", *each) for each in levels.items()] for r in range(20)}
        low, high = tally(Ratings("", [SEVEN_POINTS], clips, answers)).auc.interval
        return high - low

    assert width(["ann", "bob", "cy"]) > 1.5 * width([None] * 3)


def test_results_by_experience():
    clips = {"h": Clip(truth="human", policy="people"), "b": Clip(truth="bot", policy="lookup")}
    answers = {
        str(n): [
            Answer("gaming", choice=n),
            Answer("humanness", "h", 6 * (n > 1)),
            Answer("humanness", "b", 6 * (n < 5)),
        ]
        for n in range(7)
    }
    gaming = tally(Ratings("", [GAMING, SEVEN_POINTS], clips, answers)).background["gaming"]
    assert [group.right.value for group in gaming.groups] == [0, 0, 0.5, 0.5, 0.5, 1, 1]
    assert (gaming.correlation > 0.9, gaming.correlation_p < 0.01) == (True, True)


def test_a_stored_rehearsal_opens_and_calls_no_one_human(stored, vrena, tmp_path):
    """Its answers were scripted."""
    folder = shutil.copytree(stored / "study-v1", tmp_path / "study")
    result = tally_study(folder)
    assert (result.rehearsal, result.respondents, result.right, result.wrong) == (True, 2, 0.75, 0.25)
    assert [clip.label for clip in result.clips.values()] == ["Synthetic 1", "Synthetic 2", "Bot 1", "Bot 2"]
    assert "Rehearsal" in report_html(result)
    assert vrena("survey", "tally", folder).out.startswith("Rehearsal")
    vrena("survey", "export", folder)
    table = pd.read_csv(folder / "answers.csv")
    assert (set(table.truth.dropna()), set(table.rehearsal)) == ({"synthetic", "bot"}, {True})


def test_a_stored_live_test_opens_and_its_export_gives_the_same_tally(stored, tmp_path):
    """A script made its players and its answers."""
    folder = shutil.copytree(stored / "study-live-v1", tmp_path / "study")
    assert export_study(folder, tmp_path / "answers.csv") == 6
    for result in tally_study(folder), tally_file(tmp_path / "answers.csv", tmp_path / "answers.csv"):
        assert (result.respondents, result.right, result.wrong, result.undecided) == (2, 0.5, 0.25, 0.25)
        assert result.policies["duellist"].counts == [1, 0, 0, 1, 0, 0, 0]


def test_an_export_of_pairs_is_not_taken_for_single_ratings(make_study, take, refused, tmp_path):
    study = make_study(design="paired")
    take(study, knowing)
    export_study(study.folder, tmp_path / "answers.csv")
    with refused("this is a pair"):
        tally_file(tmp_path / "answers.csv", tmp_path / "answers.csv", scale="Passed over,Picked")


def test_a_report_lists_only_so_many_reasons():
    answers = {
        str(n): [Answer("humanness", "b", 0), Answer("reason", "b", text=f"No. {n}.")] for n in range(201)
    }
    page = report_html(tally(Ratings("", [SEVEN_POINTS], {"b": Clip(truth="bot", policy="x")}, answers)))
    assert ("No. 199." in page, "No. 200." in page, "the first 200 of 201" in page) == (True, False, True)
