import csv
from collections import Counter

import pytest

from vrena_env.storage.errors import InputError
from vrena_env.storage.spreadsheet import write_xlsx
from vrena_survey import tally_file
from vrena_survey.questions import SEVEN_POINTS

KEY = [
    ["clip", "truth", "policy"],
    ["Video 1", "human", ""],
    ["Video 2", "bot", "x"],
    ["Video 10", "bot", "x"],
]
CLIPS = [row[0] for row in KEY[1:]]
LEVELS = [[6, 0, 1], [5, 3, 4], [2, 1, 0], [4, 6, 2]]
LABELS = [[SEVEN_POINTS.options[level] for level in row] for row in LEVELS]
CLEAN = [["id", *CLIPS], *([str(number), *row] for number, row in enumerate(LABELS))]
ASK = "Who plays?"


@pytest.fixture
def tallied(tmp_path):
    def save(name, rows, delimiter=","):
        if name.endswith(".xlsx"):
            write_xlsx(tmp_path / name, {"Read me": [["About Video 1"]], "Answers": rows}, force=True)
        else:
            with (tmp_path / name).open("w", newline="", encoding="utf-8-sig") as file:
                csv.writer(file, delimiter=delimiter).writerows(rows)
        return tmp_path / name

    def run(rows, key=KEY, name="answers.csv", delimiter=",", **options):
        return tally_file(save(name, rows, delimiter), save("key.csv", key, delimiter), **options)

    return run


def assert_clean(result):
    expected = [[column.count(level) for level in range(7)] for column in zip(*LEVELS, strict=True)]
    assert [clip.counts for clip in result.clips.values()] == expected
    assert (result.respondents, result.right, result.undecided, result.unplaced) == (4, 8 / 12, 1 / 12, [])


def qualtrics(answers):
    names = ["StartDate", "Status", "Finished", "Q1", "Q1", "Q3", "Q4_Click Count"]
    texts = [
        "Start Date",
        "Response Type",
        "Finished",
        *(f"{ASK} - {clip}" for clip in CLIPS),
        "Video 1 - Click Count",
    ]
    rows = [["2025-01-02", "IP Address", "True", *row, "2"] for row in answers]
    strays = [
        ["2025-01-01", "Survey Preview", "True", *answers[0]],
        ["2025-01-03", "IP Address", "False", answers[0][0]],
    ]
    return [names, texts, [f'{{"ImportId":"{name}"}}' for name in names], *rows, *strays]


FORMS = {
    "clean": CLEAN,
    "google": [
        ["Timestamp", *(f"{clip}: {ASK}" for clip in CLIPS)],
        *(["2025/01/02 9:00", *row] for row in LABELS),
    ],
    "microsoft": [
        [
            "ID",
            "Start time",
            "Completion time",
            *(f"{p}{c}" for c in CLIPS for p in ("", "Points - ", "Feedback - ")),
        ],
        *(["1", "9:00", "9:05", *(cell for label in row for cell in (label, "1", ""))] for row in LABELS),
    ],
    "qualtrics": qualtrics(LABELS),
    "limesurvey": [
        ["Response ID", "Date submitted", "Last page", *(f"{ASK} [{clip}]" for clip in CLIPS)],
        *(["1", "2025-01-02 09:00:00", "3", *row] for row in LABELS),
        ["5", "", "1", "A bot"],
    ],
    "columns": [["Survey"], [], *map(list, zip(*CLEAN, strict=True))],
    "names last": [[*row[1:], row[0], "remark"] for row in zip(*CLEAN, strict=True)],
    "tidy": [
        ["Participant", "Video", "Rating"],
        *([r[0], *each] for r in CLEAN[1:] for each in zip(CLIPS, r[1:], strict=True)),
    ],
    "untidy": [
        ["Results of Video 1 to Video 10, spring"],
        [],
        *([f" {cell.upper().replace(' ', '  ')} ".replace("'", "’") for cell in row] for row in CLEAN[:3]),
        ["", "", "", ""],
        *CLEAN[3:],
        ["Total", "4", "4", "4"],
    ],
    "branches": [["id", *CLIPS, *CLIPS], *CLEAN[1:3], *([row[0], "", "", "", *row[1:]] for row in CLEAN[3:])],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.xlsx", ",")])
def test_every_form_gives_the_same_tally(tallied, form, name, delimiter):
    assert_clean(tallied(FORMS[form], name=name, delimiter=delimiter))


def test_what_a_service_marks_as_unfinished_is_named_and_can_be_kept(tallied):
    notes = " ".join(tallied(FORMS["qualtrics"]).notes)
    assert "spam, left out: line 8" in notes
    assert "counts them): line 9" in notes
    assert tallied(FORMS["qualtrics"], keep_unfinished=True).answers == 13


def test_any_ordered_labels(tallied):
    numbers = [[str(level + 1) for level in row] for row in LEVELS]
    assert_clean(result := tallied(qualtrics(numbers)))
    assert "1 is taken to mean a bot" in result.notes[0]
    assert_clean(
        tallied(qualtrics([[f"{level - 3:+d}" for level in row] for row in LEVELS]), scale="-3,-2,-1,0,1,2,3")
    )
    labels = ["Bot, sicher", "Bot", "eher Bot", "weiß nicht", "eher Mensch", "Mensch", "Mensch, sicher"]
    german = [CLIPS, *([f"{level + 1} - {labels[level].upper()}" for level in row] for row in LEVELS)]
    assert_clean(tallied(german, scale=";".join(labels)))
    with pytest.raises(InputError, match=r"line 2, column A and on: 12 of 12.*BOT.*--scale"):
        tallied(german)


def test_an_answer_off_the_scale_is_named(tallied):
    result = tallied([*CLEAN, ["9", "A human", "A cyborg", ""], ["10", "no idea", "", ""]])
    assert result.as_json()["unplaced"] == [
        {"place": "line 6, column C", "clip": "Video 2", "answer": "A cyborg"},
        {"place": "line 7, column B", "clip": "Video 1", "answer": "no idea"},
    ]
    assert (result.answers, "'A cyborg' at line 6, column C" in " ".join(result.notes)) == (13, True)


def test_a_clip_that_only_one_file_has_is_named(tallied):
    notes = " ".join(tallied(CLEAN, [*KEY[:3], ["Video 3", "bot", "x"]]).notes)
    assert "left out: 'Video 10' in column D" in notes
    assert "have no answers: 'Video 3'" in notes


def test_alike_headings_are_placed_by_column_and_keep_their_reasons(tallied):
    rows = [["Timestamp", *[ASK, "Why?"] * 3]]
    rows += [["9:00", *(cell for label in row for cell in (label, f"because {label}"))] for row in LABELS]
    with pytest.raises(InputError, match="add a `column` to the key"):
        tallied(rows)
    result = tallied(
        rows, [[*row, column] for row, column in zip(KEY, ["Column", "B", "d", "6"], strict=True)]
    )
    assert_clean(result)
    assert all(
        each.text == f"because {each.rating}" for clip in result.clips.values() for each in clip.reasons
    )
    assert len(result.clips["Video 10"].reasons) == 4


def test_two_answers_to_one_clip_are_not_guessed_between(tallied):
    with pytest.raises(InputError, match="line 2, column E: this respondent already rated 'Video 1'"):
        tallied([[*row, row[1]] for row in CLEAN])


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (KEY[1:], "no row has the headings clip and truth"),
        (KEY[:1], "lists no clips"),
        ([*KEY, ["Video 4", "robot?"]], "line 5.*'robot\\?'"),
        ([*KEY, ["video 1", "bot", "x"]], "line 5.*listed twice"),
        ([*KEY, ["Video 4", "human", "x"]], "line 5: 'x' is human here"),
    ],
)
def test_a_bad_key_is_named(tallied, key, message):
    with pytest.raises(InputError, match=f"key.csv.*{message}"):
        tallied(CLEAN, key)


def test_the_thesis(shared_data, vrena):
    """Tables 1 to 4 of Altundaş, "NPC AI System Based on Gameplay Recordings"."""
    folder = shared_data / "surveys"
    result = vrena(
        "survey", "tally", folder / "thesis_answers.csv", "--key", folder / "thesis_key.csv", "--json"
    ).json
    assert [round(100 * result[name], 2) for name in ("right", "wrong", "undecided")] == [53.33, 37.5, 9.17]
    groups = {
        name: [group["respondents"] for group in each["groups"]]
        for name, each in result["background"].items()
    }
    assert groups == {"gaming": [0, 1, 7, 4, 10, 2, 6], "vr": [1, 11, 8, 5, 5]}
    assert (result["clips"]["Video 2"]["label"], result["clips"]["Video 2"]["counts"]) == (
        "Bot 1",
        [6, 6, 6, 3, 6, 2, 1],
    )
    assert result["right_by_confidence"] == pytest.approx([0.15025, 0.175, 0.20825], abs=3e-4)
    assert result["wrong_by_confidence"] == pytest.approx([0.10825, 0.10825, 0.15825], abs=3e-4)
    assert (result["respondents"], result["policies"]["lookup"]["verdict"]) == (30, "not enough data")


@pytest.mark.parametrize("scale", [None, "0,1"])
def test_parlirobo(shared_data, tallied, scale):
    with (shared_data / "surveys" / "parlirobo_votes.csv").open() as file:
        rows = list(csv.reader(file))
    key = [KEY[0], *([clip, "human" if "human" in name else "bot", name] for clip, name, *_ in rows[1:])]
    result = tallied(rows, key, scale=scale)
    votes = Counter({name: policy.counts[1] for name, policy in result.policies.items()})
    assert votes == {"human player": 2958, "ParliRobo": 2482, "PAR-PPO+": 1904, "PAR-PPO": 1326}
    assert (result.respondents, result.policies["ParliRobo"].humanness.value) == (34, 0.73)
    assert (result.policies["ParliRobo"].verdict, result.unplaced) == ("told apart", [])
