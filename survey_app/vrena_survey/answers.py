"""What can be done with a study's answers once they are in."""

import logging
from collections.abc import Sequence
from pathlib import Path

from vrena_env.errors import InputError
from vrena_env.files import PathLike
from vrena_survey.elsewhere.reading import read_elsewhere
from vrena_survey.hosting.interview import erase
from vrena_survey.hosting.store import Respondent, chosen_database, open_store
from vrena_survey.study import ANSWERS_FILE, DEFAULT_MARGIN, ELSEWHERE_FILE, Study, load_study
from vrena_survey.tally.export import write_export
from vrena_survey.tally.ratings import ratings_of_study
from vrena_survey.tally.results import Tally, tally


def tally_study(
    folder: PathLike,
    *,
    database: str | None = None,
    keep_unfinished: bool = True,
    keep_inattentive: bool = False,
) -> Tally:
    study = load_study(folder)
    respondents = _respondents(study, database)
    return tally(
        ratings_of_study(
            study, respondents, keep_unfinished=keep_unfinished, keep_inattentive=keep_inattentive
        )
    )


def tally_file(
    path: PathLike,
    key: PathLike,
    *,
    scale: str | Sequence[str] | None = None,
    margin: float = DEFAULT_MARGIN,
    keep_unfinished: bool = False,
) -> Tally:
    """Tally a study that ran elsewhere. `scale` runs from the most bot-like label to the most human."""
    return tally(read_elsewhere(path, key, scale=scale, margin=margin, keep_unfinished=keep_unfinished))


def clip_ratings(folder: PathLike, *, database: str | None = None) -> dict[str, float]:
    """By its recording's fingerprint, each rated clip's mean rating, from 0 for a bot to 1 for a human."""
    key = load_study(folder).key
    return {
        fingerprint: clip.mean_rating
        for name, clip in tally_study(folder, database=database).clips.items()
        if (fingerprint := key.clips[name].fingerprint) and clip.mean_rating is not None
    }


def export_study(folder: PathLike, out: PathLike, *, database: str | None = None, force: bool = False) -> int:
    """Write a tidy CSV or XLSX file, and return how many rows of answers it has."""
    study = load_study(folder)
    return write_export(study, _respondents(study, database), out, force=force)


def delete_respondent(folder: PathLike, respondent: str, *, database: str | None = None) -> None:
    """Erase a respondent and all their answers, by their respondent code or their Prolific id."""
    study = load_study(folder)
    with open_store(study, database) as store:
        if not erase(study, store, respondent):
            raise InputError(f"{folder}: there is no respondent {respondent!r}. An export lists them all.")


def _respondents(study: Study, database: str | None) -> list[Respondent]:
    database = chosen_database(database)
    if database and "://" not in database and not Path(database).is_file():
        raise InputError(f"{database}: no such database. Give an SQLite file, or a PostgreSQL URL.")
    if not database and (study.folder / ELSEWHERE_FILE).exists():
        logging.getLogger("vrena").warning(
            "%s was served with another database. Give it with --database to read its answers.", study.folder
        )
    if not database and not (study.folder / ANSWERS_FILE).exists():
        return []
    with open_store(study, database) as store:
        return store.respondents()
