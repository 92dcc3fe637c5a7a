"""What can be done with a study's answers once they are in."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext

from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, check_file
from vrena_survey.importing.found import Wishes
from vrena_survey.importing.reading import read_elsewhere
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
    """Count the guesses in a study's folder, and give each policy a verdict. `out` gets an HTML report."""
    if out:
        check_file(out, force=force)
    loaded = load_study(study)
    respondents = _respondents(loaded, database)
    ratings = ratings_of_study(
        loaded, respondents, keep_unfinished=keep_unfinished, keep_inattentive=keep_inattentive
    )
    return _reported(ratings, out, force)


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
) -> Tally:
    """Tally a study that ran elsewhere. `scale` runs from the most bot-like label to the most human.

    By default, unfinished respondents are left out of a form service's file, and count in Vrena's export.
    """
    if out:
        check_file(out, force=force)
    wishes = Wishes(answers, None if scale is None else Scale(scale), keep_unfinished, keep_inattentive)
    return _reported(read_elsewhere(key, margin, wishes), out, force)


def clip_ratings(study: PathLike, *, database: PathLike | None = None) -> dict[str, float]:
    """By its recording's fingerprint, each rated clip's mean rating, from 0 for a bot to 1 for a human."""
    return {
        clip.fingerprint: clip.mean_rating
        for clip in tally_study(study, database=database).clips.values()
        if clip.fingerprint and clip.mean_rating is not None
    }


def export_study(
    study: PathLike, out: PathLike, *, database: PathLike | None = None, force: bool = False
) -> int:
    """Write a tidy CSV or XLSX file, and return how many rows of answers it has."""
    loaded = load_study(study)
    return write_export(loaded, _respondents(loaded, database), out, force=force)


def delete_respondent(study: PathLike, respondent: str, *, database: PathLike | None = None) -> None:
    """Erase a respondent and all their answers, by their respondent code or their Prolific id."""
    loaded = load_study(study)
    with existing_store(loaded, database) or nullcontext() as store:
        if not store or not erase(loaded.form, store, respondent):
            raise InputError(f"{study}: there is no respondent {respondent!r}. An export lists them all.")


def _respondents(study: Study, database: PathLike | None) -> Iterator[Respondent]:
    if store := existing_store(study, database):
        with store:
            yield from read_respondents(study, store)


def _reported(ratings: Ratings, out: PathLike | None, force: bool) -> Tally:
    result = tally(ratings)
    if out:
        write_report(result, out, force=force)
    return result
