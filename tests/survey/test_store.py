from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy

from vrena_env.storage.errors import InputError
from vrena_survey.questions import Answer
from vrena_survey.store import Store, StoreError

ANSWERS = [
    Answer("humanness", "clip", 4),
    Answer("reason", "clip", text="'); DROP TABLE vrena_answers; -- 😀"),
]


def plan(number):
    return [f"first of {number}", "second"]


def test_answers_are_there_after_reopening(database):
    with Store(database, "study") as store:
        store.join("ann", plan, {"prolific_pid": "abc"})
        assert store.save("ann", 0, ANSWERS, response_s=1.5, plays=2)
    with Store(database, "study") as store, Store(database, "another study") as other:
        (ann,) = list(store.respondents())
        assert (ann.plan, ann.recruitment, ann.finished) == (plan(0), {"prolific_pid": "abc"}, False)
        assert ann.steps[0][1:] == (1.5, 2, ANSWERS)
        assert store.save("ann", 1, [])
        assert store.respondent("ann").finished
        assert list(other.respondents()) == []
        assert not other.delete("ann")


def test_racing_threads_and_servers_double_nothing(database):
    with ThreadPoolExecutor(8) as pool:
        stores = list(pool.map(lambda _: Store(database, "study"), range(2)))

        def answer(attempt):
            store, name = stores[attempt % 2], f"person {attempt // 4}"
            store.join(name, plan)
            return store.save(name, 0, [Answer("humanness", "clip", attempt % 4)])

        assert sum(pool.map(answer, range(48))) == 12
    respondents = list(stores[0].respondents())
    assert [each.number for each in respondents] == list(range(12))
    assert all(len(each.steps[0].answers) == 1 for each in respondents)
    for store in stores:
        store.close()


def test_a_step_is_stored_whole_or_not_at_all(database):
    with Store(database, "study") as store:
        store.join("ann", plan)
        assert not store.save("ann", 0, ANSWERS * 2)
        assert store.respondent("ann").steps == {}


def test_writes_that_share_a_commit_are_all_kept_or_none(database):
    with Store(database, "study") as store, Store(database, "study") as reader:
        with store.one_commit():
            store.join("ann", plan)
            store.save("ann", 0, ANSWERS)
            assert (store.progress("ann").steps_done, reader.ids()) == (1, [])
        with pytest.raises(StoreError), store.one_commit():
            store.save("ann", 1, ANSWERS)
            store.join("ann", plan)
        store.join("bob", plan)
        assert [(each.number, list(each.steps)) for each in reader.respondents()] == [(0, [0]), (1, [])]


def test_a_deleted_respondent_leaves_nothing(database):
    with Store(database, "study") as store:
        for name in ("ann", "bob"):
            store.join(name, plan, {"prolific_pid": f"id of {name}"})
            store.save(name, 0, [Answer("reason", "clip", text=f"words of {name}")])
        assert store.delete("ann")
        assert not store.save("ann", 1, ANSWERS)
        assert [each.id for each in store.respondents()] == ["bob"]
        store.join("ann", plan)
        assert (store.respondent("ann").number, store.respondent("ann").steps) == (2, {})
    if database.endswith(".sqlite"):
        data = Path(database).read_bytes()
        assert b"of bob" in data
        assert b"of ann" not in data


def test_progress_says_how_far_each_respondent_has_come(database):
    with Store(database, "study") as store, Store(database, "another study") as other:
        for name in "ann", "bob":
            store.join(name, plan)
        other.join("bob", plan)
        other.save("bob", 0, [])
        for step in range(2):
            store.save("ann", step, ANSWERS)
        ann, bob = store.progress_of_all()
        assert (ann, bob, None) == tuple(map(store.progress, ["ann", "bob", "cy"]))
        assert (ann.steps_done, ann.finished, bob.steps_done, bob.finished) == (2, True, 0, False)
        assert ann.last_answered_at == store.respondent("ann").steps[1].answered_at


def test_a_newer_schema_is_refused(database):
    Store(database, "study").close()
    url = (
        database.replace("postgresql:", "postgresql+psycopg:")
        if "://" in database
        else f"sqlite:///{database}"
    )
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE vrena_schema SET version = 2")
    with pytest.raises(InputError, match=r"version is 2.*Upgrade"):
        Store(database, "study")


def test_a_bad_database_is_named_without_its_password(tmp_path):
    (tmp_path / "notes.sqlite").write_text("These are notes, and long enough to be taken for a header.")
    for database, message in [
        (tmp_path / "notes.sqlite", "notes.sqlite: file is not a database"),
        ("mysql://ann:hunter2@/answers", "must be an SQLite file, or postgresql"),
        (f"postgresql://ann:hunter2@/answers?host={tmp_path}", "Check the database's address"),
    ]:
        with pytest.raises(InputError, match=message) as error:
            Store(database, "study")
        assert "hunter2" not in str(error.value)
