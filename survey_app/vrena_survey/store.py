"""Reading and writing respondents and their answers, in SQLite or PostgreSQL."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Annotated, Any, NamedTuple, Self

import sqlalchemy as sql
from pydantic import Field, StrictStr, TypeAdapter

from vrena_env.storage.documents import check_version
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_survey.database import (
    ANSWERS,
    POSTGRES_CONNECTIONS,
    RESPONDENTS,
    SCHEMA,
    SCHEMA_VERSION,
    STEPS,
    STUDIES,
    TABLES,
    engine_of,
)
from vrena_survey.questions import Answer

_RESPONDENTS_AT_ONCE = 100
_SQLITE_BATCH = 100
_SETUP_LOCK = 8736
"""The number of the PostgreSQL advisory lock under which the tables are made."""

# SQLite keeps any value in any column, so rows are checked as a file's would be.
_Seconds = Annotated[float, Field(ge=0, lt=1e10)]
_IDS = TypeAdapter(list[StrictStr])
_RESPONDENT_ROWS = TypeAdapter(list[tuple[str, int, list[Any], dict[str, str], _Seconds]])
_STEP_ROWS = TypeAdapter(list[tuple[str, int, _Seconds, _Seconds | None, int | None]])
_ANSWER_ROWS = TypeAdapter(list[tuple[str, int, str, str, int | None, str, str]])


class Step(NamedTuple):
    """A page that a respondent has answered."""

    answered_at: float
    response_s: float | None
    plays: int | None
    answers: list[Answer]


class Respondent(NamedTuple):
    """Someone who consented, with all their answers."""

    id: str
    number: int
    """Counts from 0 in the order of joining, and is never given out again."""
    plan: list[Any]
    """An entry for each step that they are to answer. The store does not look inside the entries."""
    recruitment: dict[str, str]
    """The ids that Prolific passed, if they came from there."""
    joined_at: float
    steps: dict[int, Step]

    @property
    def finished(self) -> bool:
        return len(self.steps) >= len(self.plan)

    @property
    def answers(self) -> list[Answer]:
        return [answer for step in self.steps.values() for answer in step.answers]


class RespondentProgress(NamedTuple):
    """How far a respondent has come. It is all that their next page needs, and it takes one query."""

    id: str
    plan: list[Any]
    recruitment: dict[str, str]
    joined_at: _Seconds
    steps_done: int
    last_step: int | None
    last_answered_at: _Seconds | None

    @property
    def finished(self) -> bool:
        return self.steps_done >= len(self.plan)


_PROGRESS_ROWS = TypeAdapter(list[RespondentProgress])

# These run for every page, so they are built once. Building a statement takes longer than running it.
_OF_STUDY = sql.bindparam("of_study", type_=sql.String)
_COUNT_JOINING = (
    STUDIES.update()
    .where(STUDIES.c.study == _OF_STUDY)
    .values(joined=STUDIES.c.joined + 1)
    .returning(STUDIES.c.joined)
)
_INSERT_RESPONDENT = RESPONDENTS.insert()
_INSERT_STEP = STEPS.insert()
_INSERT_ANSWER = ANSWERS.insert()
_PROGRESS_OF_ALL = (
    sql.select(
        *RESPONDENTS.c["respondent", "plan", "recruitment", "joined_at"],
        sql.func.count(STEPS.c.step),
        sql.func.max(STEPS.c.step),
        sql.func.max(STEPS.c.answered_at),
    )
    .outerjoin_from(RESPONDENTS, STEPS)
    .where(RESPONDENTS.c.study == _OF_STUDY)
    .group_by(*RESPONDENTS.primary_key)
    .order_by(RESPONDENTS.c.number)
)
_PROGRESS_OF_ONE = _PROGRESS_OF_ALL.where(RESPONDENTS.c.respondent == sql.bindparam("of_respondent"))


class StoreError(InputError):
    """The database cannot be reached, read or written."""


class _SharedTransaction(threading.local):
    """A thread's transaction within `Store.one_commit`."""

    connection: sql.Connection | None = None
    failed = False


class Store:
    """One study's part of a database. Any thread may call it, and each write is whole or absent."""

    def __init__(self, database: PathLike, study: str, *, create: bool = True) -> None:
        """Without `create`, a database that does not hold the study is refused, and left as it is."""
        self._study = study
        self._engine = engine_of(database)
        self._is_file = self._engine.dialect.name == "sqlite"
        self.name = str(self._engine.url.database if self._is_file else self._engine.url.set(query={}))
        """The database's path, or its URL without the password, for messages."""
        self.connections = 1 if self._is_file else POSTGRES_CONNECTIONS
        """How many calls it can work on at once. Further calls wait."""
        self.batch_size = _SQLITE_BATCH if self._is_file else 1
        """How many messages should share `one_commit`. PostgreSQL joins its clients' commits by itself."""
        self._shared = _SharedTransaction()
        try:
            if not self._holds_study():
                if not create:
                    raise InputError(
                        f"{self.name}: this database holds no answers of this study. "
                        "Use the one that the study was served with."
                    )
                self._add_study()
        except InputError:
            self.close()
            raise

    def join(
        self, respondent: str, plan: Callable[[int], list[Any]], recruitment: dict[str, str] | None = None
    ) -> None:
        """Add a respondent, with the plan for their number. Joining twice changes nothing."""
        with suppress(sql.exc.IntegrityError), self._transaction() as connection:
            # The update comes first and takes the lock, so no two respondents get one number.
            joined = connection.scalar(_COUNT_JOINING, {"of_study": self._study})
            if not isinstance(joined, int) or joined < 1:
                raise self.damaged("its count of respondents is lost")
            number = joined - 1
            row = {
                "study": self._study,
                "respondent": respondent,
                "number": number,
                "plan": plan(number),
                "recruitment": recruitment or {},
                "joined_at": time.time(),
            }
            connection.execute(_INSERT_RESPONDENT, row)

    def save(
        self,
        respondent: str,
        step: int,
        answers: Sequence[Answer],
        *,
        response_s: float | None = None,
        plays: int | None = None,
    ) -> bool:
        """Store a step's answers. False if that step has some already, or there is no such respondent."""
        place = {"study": self._study, "respondent": respondent, "step": step}
        try:
            with self._transaction() as connection:
                timing = {"answered_at": time.time(), "response_s": response_s, "plays": plays}
                connection.execute(_INSERT_STEP, place | timing)
                if answers:
                    connection.execute(_INSERT_ANSWER, [place | answer._asdict() for answer in answers])
        except sql.exc.IntegrityError:
            return False
        return True

    def respondent(self, respondent: str) -> Respondent | None:
        return next(iter(self._read([respondent])), None)

    def progress(self, respondent: str) -> RespondentProgress | None:
        return next(iter(self._read_progress(_PROGRESS_OF_ONE, of_respondent=respondent)), None)

    def progress_of_all(self) -> list[RespondentProgress]:
        """Each respondent's progress, in the order of joining."""
        return self._read_progress(_PROGRESS_OF_ALL)

    def ids(self) -> list[str]:
        """The respondents' ids, in the order of joining."""
        ours = sql.select(RESPONDENTS.c.respondent).where(RESPONDENTS.c.study == self._study)
        with self._reading() as connection:
            return _IDS.validate_python(connection.scalars(ours.order_by(RESPONDENTS.c.number)).all())

    def respondents(self) -> Iterator[Respondent]:
        """All the respondents. They are read in batches, to bound memory and the wait of other calls."""
        ids = self.ids()
        for start in range(0, len(ids), _RESPONDENTS_AT_ONCE):
            yield from self._read(ids[start : start + _RESPONDENTS_AT_ONCE])

    def delete(self, respondent: str) -> bool:
        """Erase a respondent with all their answers. False if there is none of that id."""
        theirs = RESPONDENTS.c.study == self._study, RESPONDENTS.c.respondent == respondent
        with self._transaction() as connection:
            return connection.execute(RESPONDENTS.delete().where(*theirs)).rowcount > 0

    @contextmanager
    def one_commit(self) -> Iterator[None]:
        """Commit all of this thread's writes in the block together, at its end.

        If any call in the block failed or was refused, nothing is stored, and the end raises `StoreError`.
        """
        with self._transaction() as connection:
            self._shared.connection = connection
            self._shared.failed = False
            try:
                yield
            finally:
                self._shared.connection = None
            if self._shared.failed:
                raise StoreError(f"{self.name}: one of several writes failed, so none was kept.")

    def damaged(self, how: str) -> StoreError:
        """The error to raise when the database's contents make no sense."""
        return StoreError(f"{self.name}: the database is damaged, since {how}. Restore it from a copy.")

    def close(self) -> None:
        self._engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _read_progress(self, query: sql.Select, **parameters: str) -> list[RespondentProgress]:
        with self._reading() as connection:
            rows = connection.execute(query, {"of_study": self._study} | parameters)
            return _PROGRESS_ROWS.validate_python(list(map(tuple, rows)))

    def _read(self, ids: Sequence[str]) -> list[Respondent]:
        with self._reading() as connection:

            def rows(table: sql.Table, *order: sql.ColumnElement[Any]) -> list[tuple[Any, ...]]:
                theirs = table.c.study == self._study, table.c.respondent.in_(ids)
                query = sql.select(*table.c[1:]).where(*theirs).order_by(*order or table.primary_key)
                return list(map(tuple, connection.execute(query).all()))

            # A step is written with its answers and read before them, so none is seen without them.
            respondents = _RESPONDENT_ROWS.validate_python(rows(RESPONDENTS, RESPONDENTS.c.number))
            steps = _STEP_ROWS.validate_python(rows(STEPS))
            answers = _ANSWER_ROWS.validate_python(rows(ANSWERS))
        found = {row[0]: Respondent(*row, {}) for row in respondents}
        for respondent, number, *timing in steps:
            if respondent in found:
                found[respondent].steps[number] = Step._make([*timing, []])
        for respondent, number, *answer in answers:
            if respondent in found and number in found[respondent].steps:
                found[respondent].steps[number].answers.append(Answer._make(answer))
        return list(found.values())

    def _holds_study(self) -> bool:
        with self._reading() as connection:
            # A damaged index would hide answers from every query, with no error.
            if self._is_file and connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
                raise self.damaged("it fails SQLite's own check")
            if not sql.inspect(connection).has_table(SCHEMA.name):
                return False
            check_version(connection.scalar(sql.func.max(SCHEMA.c.version)), SCHEMA_VERSION, self.name)
            return bool(connection.scalar(STUDIES.select().where(STUDIES.c.study == self._study)))

    def _add_study(self) -> None:
        with self._transaction() as connection:
            # The lock is for two servers that start at once.
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE" if self._is_file else f"SELECT pg_advisory_xact_lock({_SETUP_LOCK})"
            )
            TABLES.create_all(connection)
            if not connection.scalar(SCHEMA.select()):
                connection.execute(SCHEMA.insert().values(version=SCHEMA_VERSION))
            if not connection.scalar(STUDIES.select().where(STUDIES.c.study == self._study)):
                connection.execute(STUDIES.insert().values(study=self._study, joined=0))

    @contextmanager
    def _reading(self) -> Iterator[sql.Connection]:
        """A transaction in which a row that fails validation is reported as damage."""
        try:
            with self._transaction() as connection:
                yield connection
        except InputError:
            raise
        except (ValueError, TypeError, RecursionError):
            raise self.damaged("it holds a value of the wrong kind") from None

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        """A transaction whose failures are a `StoreError`, but for a broken constraint."""
        try:
            shared = self._shared.connection
            with nullcontext(shared) if shared else self._engine.begin() as connection:
                yield connection
        except (sql.exc.DBAPIError, sql.exc.TimeoutError) as error:
            self._shared.failed = True
            if isinstance(error, sql.exc.IntegrityError):
                raise
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            mend = (
                "Check that the file is whole, that you may write to it, and that its disk has room"
                if self._is_file
                else "Check the database's address, and that you may write to it"
            )
            raise StoreError(f"{self.name}: {cause}. {mend}.") from None
