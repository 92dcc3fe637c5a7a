"""The tables that answers are kept in, and the connection to SQLite or PostgreSQL."""

import os
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Column, Double, Integer, String, Table, Text

from vrena_env.storage.errors import InputError, require_extra
from vrena_env.storage.files import PathLike

SCHEMA_VERSION = 1
DATABASE_VARIABLE = "VRENA_SURVEY_DATABASE"
POSTGRES_CONNECTIONS = 8
_WAIT_S = 30

TABLES = sql.MetaData()
SCHEMA = Table("vrena_schema", TABLES, Column("version", Integer, primary_key=True, autoincrement=False))
STUDIES = Table(
    "vrena_studies",
    TABLES,
    Column("study", String, primary_key=True),
    Column("joined", Integer, nullable=False),
)
RESPONDENTS = Table(
    "vrena_respondents",
    TABLES,
    Column("study", String, primary_key=True),
    Column("respondent", String, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("plan", sql.JSON, nullable=False),
    Column("recruitment", sql.JSON, nullable=False),
    Column("joined_at", Double, nullable=False),
)
STEPS = Table(
    "vrena_steps",
    TABLES,
    Column("study", String, primary_key=True),
    Column("respondent", String, primary_key=True),
    Column("step", Integer, primary_key=True),
    Column("answered_at", Double, nullable=False),
    Column("response_s", Double),
    Column("plays", Integer),
    sql.ForeignKeyConstraint(["study", "respondent"], list(RESPONDENTS.primary_key), ondelete="CASCADE"),
)
ANSWERS = Table(
    "vrena_answers",
    TABLES,
    Column("study", String, primary_key=True),
    Column("respondent", String, primary_key=True),
    Column("step", Integer, primary_key=True),
    Column("question", String, primary_key=True),
    Column("clip", String, primary_key=True),
    Column("choice", Integer),
    Column("text", Text, nullable=False),
    Column("other_clip", String, nullable=False),
    sql.ForeignKeyConstraint(["study", "respondent", "step"], list(STEPS.primary_key), ondelete="CASCADE"),
)


def chosen_database(database: PathLike | None = None) -> str | None:
    """The database that the caller or the environment names, in place of the study's own file."""
    return os.fspath(database or "") or os.environ.get(DATABASE_VARIABLE) or None


def engine_of(database: PathLike) -> sql.Engine:
    """An engine for the path of an SQLite file, or for an SQLite or PostgreSQL URL."""
    # The address is not repeated, since it may hold a password.
    unusable = InputError("The database must be an SQLite file, or postgresql://USER:PASSWORD@HOST/NAME.")
    try:
        if "://" in str(database):
            url = sql.make_url(str(database))
        else:
            url = sql.URL.create("sqlite", database=str(Path(database).resolve()))
    except (sql.exc.ArgumentError, ValueError):
        raise unusable from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _postgres_engine(url)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return _sqlite_engine(url)
    raise unusable


def _postgres_engine(url: sql.URL) -> sql.Engine:
    require_extra("psycopg", "postgres", "Keeping answers in PostgreSQL")
    return sql.create_engine(
        url.set(drivername="postgresql+psycopg"),
        pool_size=POSTGRES_CONNECTIONS,
        max_overflow=2,  # for the results page
        pool_timeout=_WAIT_S,
        pool_pre_ping=True,
        hide_parameters=True,
        # No statement is prepared, since a pooler such as PgBouncer may give each transaction another
        # connection, which does not know the statement.
        connect_args={"connect_timeout": 10, "prepare_threshold": None},
    )


def _sqlite_engine(url: sql.URL) -> sql.Engine:
    # Threads take turns on one connection. SQLite has one writer anyway, and a queue is fairer than its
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
