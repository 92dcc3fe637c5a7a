"""Respondents and their answers, in SQLite or PostgreSQL. It knows nothing of videos, pages or keys."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import sqlalchemy as sql
from sqlalchemy import Column, Double, Integer, String, Table, Text

from vrena_env.documents import check_version
from vrena_env.errors import InputError, require_extra
from vrena_env.files import PathLike
from vrena_survey.questions import Answer
from vrena_survey.study import ANSWERS_FILE, Study

SCHEMA_VERSION = 1
DATABASE_VARIABLE = "VRENA_SURVEY_DATABASE"
_WAIT_S = 30

_tables = sql.MetaData()
_schema = Table("vrena_schema", _tables, Column("version", Integer, primary_key=True, autoincrement=False))
_studies = Table(
    "vrena_studies",
    _tables,
    Column("study", String, primary_key=True),
    Column("joined", Integer, nullable=False),
)
_respondents = Table(
    "vrena_respondents",
    _tables,
    Column("study", String, primary_key=True),
    Column("respondent", String, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("plan", sql.JSON, nullable=False),
    Column("recruitment", sql.JSON, nullable=False),
    Column("joined_at", Double, nullable=False),
)
_steps = Table(
    "vrena_steps",
    _tables,
    Column("study", String, primary_key=True),
    Column("respondent", String, primary_key=True),
    Column("step", Integer, primary_key=True),
    Column("answered_at", Double, nullable=False),
    Column("response_s", Double),
    Column("plays", Integer),
    sql.ForeignKeyConstraint(["study", "respondent"], list(_respondents.primary_key), ondelete="CASCADE"),
)
_answers = Table(
    "vrena_answers",
    _tables,
    Column("study", String, primary_key=True),
    Column("respondent", String, primary_key=True),
    Column("step", Integer, primary_key=True),
    Column("question", String, primary_key=True),
    Column("clip", String, primary_key=True),
    Column("choice", Integer),
    Column("text", Text, nullable=False),
    Column("other_clip", String, nullable=False),
    sql.ForeignKeyConstraint(["study", "respondent", "step"], list(_steps.primary_key), ondelete="CASCADE"),
)


class Step(NamedTuple):
    answered_at: float
    response_s: float | None
    plays: int | None
    answers: list[Answer]


class Respondent(NamedTuple):
    id: str
    number: int
    """Counts from 0 in the order of joining, and is never given out again."""
    plan: list[Any]
    """An entry for each step that they are to answer. What is in it is the caller's affair."""
    recruitment: dict[str, str]
    joined_at: float
    steps: dict[int, Step]

    @property
    def finished(self) -> bool:
        return len(self.steps) >= len(self.plan)


class StoreError(InputError):
    """The database cannot be reached, read or written."""


class Store:
    """One study's part of a database. Any thread may call it, and each write is whole or absent."""

    def __init__(self, database: PathLike, study: str) -> None:
        self._study = study
        self._engine = _engine(database)
        url = self._engine.url
        self._name = url.database if url.get_backend_name() == "sqlite" else str(url.set(query={}))
        try:
            self._prepare()
        except InputError:
            self.close()
            raise

    def join(
        self, respondent: str, plan: Callable[[int], list[Any]], recruitment: dict[str, str] | None = None
    ) -> None:
        """Add a respondent, with the plan for their number. Joining twice changes nothing."""
        with suppress(sql.exc.IntegrityError), self._transaction() as connection:
            # The update comes first and takes the lock, so no two respondents get one number.
            counted = _studies.update().where(_studies.c.study == self._study)
            joined = connection.execute(
                counted.values(joined=_studies.c.joined + 1).returning(_studies.c.joined)
            ).scalar_one()
            row = {"number": joined - 1, "plan": plan(joined - 1), "recruitment": recruitment or {}}
            connection.execute(
                _respondents.insert().values(
                    study=self._study, respondent=respondent, joined_at=time.time(), **row
                )
            )

    def save(
        self,
        respondent: str,
        step: int,
        answers: Sequence[Answer],
        *,
        response_s: float | None = None,
        plays: int | None = None,
    ) -> bool:
        """Keep a step's answers. False if that step has some already, or there is no such respondent."""
        place = {"study": self._study, "respondent": respondent, "step": step}
        try:
            with self._transaction() as connection:
                connection.execute(
                    _steps.insert().values(
                        **place, answered_at=time.time(), response_s=response_s, plays=plays
                    )
                )
                if answers:
                    connection.execute(_answers.insert(), [place | answer._asdict() for answer in answers])
        except sql.exc.IntegrityError:
            return False
        return True

    def respondent(self, respondent: str) -> Respondent | None:
        return next(iter(self._read(_respondents.c.respondent == respondent)), None)

    def respondents(self) -> list[Respondent]:
        return self._read(sql.true())

    def delete(self, respondent: str) -> bool:
        """Erase a respondent with all their answers. False if there is none of that id."""
        theirs = _respondents.c.study == self._study, _respondents.c.respondent == respondent
        with self._transaction() as connection:
            return connection.execute(_respondents.delete().where(*theirs)).rowcount > 0

    def close(self) -> None:
        self._engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _read(self, which: sql.ColumnElement[bool]) -> list[Respondent]:
        # Steps and their answers come in one statement, so that no step is seen without its answers.
        columns = [
            *(_steps.c[name] for name in ("respondent", "step", "answered_at", "response_s", "plays")),
            *(_answers.c[name] for name in Answer._fields),
        ]
        ours = _respondents.c.study == self._study, which
        answers = sql.select(*columns).select_from(_respondents.join(_steps).outerjoin(_answers))
        order = _respondents.c.number, _steps.c.step, _answers.c.question, _answers.c.clip
        with self._transaction() as connection:
            found = {
                row.respondent: Respondent(
                    row.respondent, row.number, row.plan, row.recruitment, row.joined_at, {}
                )
                for row in connection.execute(_respondents.select().where(*ours).order_by(order[0]))
            }
            rows = connection.execute(answers.where(*ours).order_by(*order)).all()
        for row in rows:
            if row.respondent in found:
                step = Step(row.answered_at, row.response_s, row.plays, [])
                step = found[row.respondent].steps.setdefault(row.step, step)
                if row.question is not None:
                    step.answers.append(Answer(*row[-len(Answer._fields) :]))
        return list(found.values())

    def _prepare(self) -> None:
        """Make the tables and the study's row, unless they are there: reading a study writes nothing."""
        with self._transaction() as connection:
            if sql.inspect(connection).has_table(_schema.name):
                version = connection.scalar(sql.select(sql.func.max(_schema.c.version)))
                check_version(version, SCHEMA_VERSION, str(self._name))
                if connection.scalar(_studies.select().where(_studies.c.study == self._study)):
                    return
        with self._transaction() as connection:
            # Two processes can start at once.
            sqlite = self._engine.dialect.name == "sqlite"
            connection.exec_driver_sql("BEGIN IMMEDIATE" if sqlite else "SELECT pg_advisory_xact_lock(8736)")
            _tables.create_all(connection)
            if not connection.scalar(_schema.select()):
                connection.execute(_schema.insert().values(version=SCHEMA_VERSION))
            if not connection.scalar(_studies.select().where(_studies.c.study == self._study)):
                connection.execute(_studies.insert().values(study=self._study, joined=0))

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except sql.exc.IntegrityError:
            raise
        except (sql.exc.DBAPIError, sql.exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreError(
                f"{self._name}: {cause}. Check the database's address, and that you may write to it."
            ) from None


def chosen_database(database: str | None) -> str | None:
    """The database that the caller or the environment names, in place of the study's own file."""
    return database or os.environ.get(DATABASE_VARIABLE) or None


def open_store(study: Study, database: str | None = None) -> Store:
    return Store(chosen_database(database) or study.folder / ANSWERS_FILE, study.form.id)


def _engine(database: PathLike) -> sql.Engine:
    try:
        if "://" in str(database):
            url = sql.make_url(str(database))
        else:
            url = sql.URL.create("sqlite", database=str(Path(database).resolve()))
    except (sql.exc.ArgumentError, ValueError):
        url = sql.URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        require_extra("psycopg", "postgres", "Keeping answers in PostgreSQL")
        return sql.create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            hide_parameters=True,
            connect_args={"connect_timeout": 10},
        )
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        # The address is not repeated, since it may hold a password.
        raise InputError("The database must be an SQLite file, or postgresql://USER:PASSWORD@HOST/NAME.")
    # One connection that threads take in turn: SQLite has one writer anyway, and a queue is fairer than its
    # retries. The default journal keeps every confirmed answer in the one file, which can be copied as it is.
    engine = sql.create_engine(
        url.set(drivername="sqlite"),
        pool_size=1,
        max_overflow=0,
        pool_timeout=_WAIT_S,
        hide_parameters=True,
        connect_args={"timeout": _WAIT_S},
    )

    @sql.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in ("foreign_keys = ON", "synchronous = FULL", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine
