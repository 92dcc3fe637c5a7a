"""A study of players who are met in live matches. It has no videos, and its key grows with each match."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path

from vrena_env.documents import Schema
from vrena_env.errors import InputError
from vrena_env.files import PathLike, writing_file
from vrena_survey.hosting.interview import respondent_id
from vrena_survey.hosting.store import Store, chosen_database
from vrena_survey.questions import HUMANNESS, REASON, SEVEN_POINTS, Answer
from vrena_survey.study import (
    ANSWERS_FILE,
    DEFAULT_MARGIN,
    ELSEWHERE_FILE,
    FORM_FILE,
    KEY_FILE,
    Clip,
    Form,
    Key,
    load_form,
    load_study,
)


class LiveStudy:
    """Makes the study's folder, or adds to the one that is there. One thread at a time may call it."""

    def __init__(self, folder: PathLike, consent: str) -> None:
        self._folder, database = Path(folder), chosen_database(None)
        try:
            form = self._earlier_form() or Form(
                id=secrets.token_hex(8),
                title="Live Turing test",
                design="thesis",
                consent=consent,
                instructions="Play the match, and then rate each of the other players.",
                questions=(SEVEN_POINTS, REASON),
                durations_s={},
                attention_checks=0,
                rehearsal=False,
                live=True,
            )
            self._folder.mkdir(parents=True, exist_ok=True)
            self._write(FORM_FILE, form)
            if database:
                (self._folder / ELSEWHERE_FILE).touch()
        except OSError as error:
            raise InputError(
                f"{folder}: the study cannot be kept there ({error.strerror}). Give another folder."
            ) from None
        self._store = Store(database or self._folder / ANSWERS_FILE, form.id)

    def add(self, players: Mapping[str, Sequence[Clip]], duration_s: float) -> None:
        """Enter a match in the key: for each new id, all who played under it, in turn."""
        form = load_form(self._folder)
        clips = {name: turns[0] for name, turns in players.items() if len(turns) == 1}
        mixed = {name: tuple(turns) for name, turns in players.items() if len(turns) > 1}
        if (self._folder / KEY_FILE).exists():
            key = load_study(self._folder).key
            key = key.model_copy(update={"clips": key.clips | clips, "mixed": key.mixed | mixed})
        else:
            key = Key(
                clips=clips, mixed=mixed, order_seed="", clips_per_respondent=None, margin=DEFAULT_MARGIN
            )
        # The form goes first, since it may list more than the key does, and never less.
        durations_s = form.durations_s | dict.fromkeys(players, duration_s)
        self._write(FORM_FILE, form.model_copy(update={"durations_s": durations_s}))
        self._write(KEY_FILE, key)

    def rate(self, pseudonym: str, player: str, choice: int, reason: str) -> None:
        """One pseudonym is one respondent in all its matches, or the intervals would count it as many."""
        respondent = respondent_id(load_study(self._folder), pseudonym)
        self._store.join(respondent, lambda number: [])
        earlier = self._store.respondent(respondent)
        answers = [Answer(HUMANNESS, player, choice)]
        answers += [Answer(REASON.id, player, text=reason)] if reason else []
        if earlier is None or not self._store.save(respondent, len(earlier.steps), answers):
            raise InputError(f"{self._folder}: another program is writing this study. Stop one of the two.")

    def close(self) -> None:
        self._store.close()

    def _earlier_form(self) -> Form | None:
        if not self._folder.exists() or not any(self._folder.iterdir()):
            return None
        form = load_form(self._folder) if (self._folder / FORM_FILE).exists() else None
        if not form or not form.live:
            raise InputError(
                f"{self._folder} holds other files than a live test's. Choose a new or empty folder."
            )
        if (self._folder / KEY_FILE).exists():
            load_study(self._folder)  # A damaged key is reported now, and not after a match.
        return form

    def _write(self, name: str, document: Schema) -> None:
        with writing_file(self._folder / name, force=True) as draft:
            draft.write_text(document.model_dump_json(indent=2) + "\n", encoding="utf-8")
