"""A study's respondents: their ids, their store, and the check that their answers are to this study."""

import hashlib
import logging
from collections.abc import Iterator
from pathlib import Path

from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_survey.database import chosen_database
from vrena_survey.questions import ATTENTION, Answer
from vrena_survey.store import Respondent, Store
from vrena_survey.study import ANSWERS_FILE, ELSEWHERE_FILE, Form, Study


def respondent_id(form: Form, secret: str) -> str:
    """The id that results show. It does not give back the token or Prolific id that it was made from."""
    return hashlib.sha256(f"{form.id}/{secret}".encode(errors="replace")).hexdigest()[:16]


def erase(form: Form, store: Store, code: str) -> bool:
    """Delete a respondent by the code that they were shown, or by their Prolific id."""
    code = code.strip()
    return code.isprintable() and (store.delete(code.lower()) or store.delete(respondent_id(form, code)))


def open_store(study: Study, database: PathLike | None = None) -> Store:
    """For taking answers. It is made if it is not there."""
    return Store(chosen_database(database) or study.folder / ANSWERS_FILE, study.form.id)


def existing_store(study: Study, database: PathLike | None) -> Store | None:
    """For reading answers, which makes nothing. None if the study has not been served."""
    if chosen := chosen_database(database):
        if "://" not in chosen and not Path(chosen).is_file():
            raise InputError(f"{chosen}: no such database. Give an SQLite file, or a PostgreSQL URL.")
        return Store(chosen, study.form.id, create=False)
    if (study.folder / ELSEWHERE_FILE).exists():
        logging.getLogger("vrena").warning(
            "%s was served with another database. Give it with --database to read its answers.", study.folder
        )
    own = study.folder / ANSWERS_FILE
    return Store(own, study.form.id, create=False) if own.exists() else None


def read_respondents(study: Study, store: Store) -> Iterator[Respondent]:
    """Everyone in the store. An answer that the study's questions or its key cannot place is refused."""
    clips = {*study.key.clips, *study.key.mixed}
    asked = {each.id: (each.about == "clip", len(each.options)) for each in study.form.questions}
    asked[ATTENTION] = False, 2
    paired = study.form.design == "paired"

    def fits(answer: Answer) -> bool:
        if answer.question not in asked:
            return False
        about_clip, options = asked[answer.question]
        return (
            (answer.clip in clips if about_clip else not answer.clip)
            and (answer.other_clip in clips if about_clip and paired else not answer.other_clip)
            and (answer.choice in range(options) if options else answer.choice is None)
        )

    for respondent in store.respondents():
        for answer in respondent.answers:
            if not fits(answer):
                raise InputError(
                    f"{store.name}, respondent {respondent.id[:16]}: the answer to {answer.question[:40]!r} "
                    f"does not fit the questions and clips in {study.folder}. "
                    "Restore the study's files, or the database, from a copy."
                )
        yield respondent
