"""The public functions that tally, export and delete a study's answers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext

from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, check_file
from vrena_survey.importing.options import AnswerFileOptions
from vrena_survey.importing.reading import read_answer_file
from vrena_survey.importing.scale import Scale
from vrena_survey.respondents import erase, existing_store, read_respondents
from vrena_survey.store import Respondent
from vrena_survey.study import DEFAULT_MARGIN, Study, load_study
from vrena_survey.tally.export import write_export
from vrena_survey.tally.ratings import Ratings, ratings_of_study
from vrena_survey.tally.report import write_report
from vrena_survey.tally.results import Tally, tally


def tally_study(
    study: PathLike,
    *,
    out: PathLike | None = None,
    database: PathLike | None = None,
    keep_unfinished: bool = True,
    keep_inattentive: bool = False,
    force: bool = False,
) -> Tally:
    """Count the guesses in a study's folder, and give each policy a verdict.

    Args:
        study: The study's folder.
        out: Where to write an HTML report, if one is wanted.
        database: A PostgreSQL URL or an SQLite file that holds the answers. By default, that of
            VRENA_SURVEY_DATABASE, or else the study's own.
        keep_unfinished: Whether those who stopped early count.
        keep_inattentive: Whether those who missed an attention check count.
        force: Whether to replace an earlier report.
    """
    if out:
        check_file(out, force=force)
    loaded = load_study(study)
    respondents = _respondents(loaded, database)
    ratings = ratings_of_study(
        loaded, respondents, keep_unfinished=keep_unfinished, keep_inattentive=keep_inattentive
    )
    return _tally_and_report(ratings, out, force)


def tally_file(
    answers: PathLike,
    key: PathLike,
    *,
    out: PathLike | None = None,
    scale: str | Sequence[str] | None = None,
    margin: float = DEFAULT_MARGIN,
    keep_unfinished: bool | None = None,
    keep_inattentive: bool = False,
    force: bool = False,
    columns: Mapping[str, str] | None = None,
) -> Tally:
    """Tally the answers in a file from another survey tool, or in one of Vrena's exports.

    Args:
        answers: A CSV or XLSX file with a row or a column for each respondent, or a row for each answer.
        key: A table with the headings clip, truth and policy, which says who plays in each clip.
        out: Where to write an HTML report, if one is wanted.
        scale: The labels from the most bot-like to the most human. For pairs, the two labels that pick
            side A and side B as the human. The usual scales are recognised without it.
        margin: An AUC within this of 0.5 counts as equivalent.
        keep_unfinished: Whether those who stopped early count. By default, they count in Vrena's export,
            and are left out of a form service's file.
        keep_inattentive: Whether those who missed an attention check count, in Vrena's export.
        force: Whether to replace an earlier report.
        columns: The file's heading for any of "respondent", "clip", "other_clip" and "answer".
    """
    if out:
        check_file(out, force=force)
    options = AnswerFileOptions(
        path=answers,
        scale=None if scale is None else Scale(scale),
        keep_unfinished=keep_unfinished,
        keep_inattentive=keep_inattentive,
        columns=columns or {},
    )
    return _tally_and_report(read_answer_file(key, margin, options), out, force)


def clip_ratings(study: PathLike, *, database: PathLike | None = None) -> dict[str, float]:
    """Give each rated clip's mean rating, from 0 for a bot to 1 for a human, by its recording's fingerprint.

    Args:
        study: The study's folder.
        database: A PostgreSQL URL or an SQLite file that holds the answers. By default, that of
            VRENA_SURVEY_DATABASE, or else the study's own.
    """
    return {
        clip.fingerprint: clip.mean_rating
        for clip in tally_study(study, database=database).clips.values()
        if clip.fingerprint and clip.mean_rating is not None
    }


def export_study(
    study: PathLike, out: PathLike, *, database: PathLike | None = None, force: bool = False
) -> int:
    """Write a table with a row for each answer, and return the number of those rows.

    Args:
        study: The study's folder.
        out: The file to write, which ends in .csv or .xlsx.
        database: A PostgreSQL URL or an SQLite file that holds the answers. By default, that of
            VRENA_SURVEY_DATABASE, or else the study's own.
        force: Whether to replace an earlier file.
    """
    loaded = load_study(study)
    return write_export(loaded, _respondents(loaded, database), out, force=force)


def delete_respondent(study: PathLike, respondent: str, *, database: PathLike | None = None) -> None:
    """Erase a respondent and all their answers.

    Args:
        study: The study's folder.
        respondent: The code that their pages showed, or their Prolific id.
        database: A PostgreSQL URL or an SQLite file that holds the answers. By default, that of
            VRENA_SURVEY_DATABASE, or else the study's own.
    """
    loaded = load_study(study)
    with existing_store(loaded, database) or nullcontext() as store:
        if not store or not erase(loaded.form, store, respondent):
            raise InputError(f"{study}: there is no respondent {respondent!r}. An export lists them all.")


def _respondents(study: Study, database: PathLike | None) -> Iterator[Respondent]:
    if store := existing_store(study, database):
        with store:
            yield from read_respondents(study, store)


def _tally_and_report(ratings: Ratings, out: PathLike | None, force: bool) -> Tally:
    result = tally(ratings)
    if out:
        write_report(result, out, force=force)
    return result
