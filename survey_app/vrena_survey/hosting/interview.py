"""One respondent's way through a study: the page to show, and what to make of the reply.

Progress lives in the store alone, so that a refresh or a restart loses nothing. Pages are plain data, made
from the study's form and never from its key.
"""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from random import Random
from typing import Any, Literal

from pydantic import Field, StrictInt, StrictStr, ValidationError

from vrena_env.storage.documents import Schema
from vrena_survey.hosting.order import trials
from vrena_survey.questions import ATTENTION, SEVEN_POINTS, Answer, Question
from vrena_survey.respondents import respondent_id
from vrena_survey.store import Respondent, Store
from vrena_survey.study import REHEARSAL, VIDEO_FOLDER, Study

TOKEN = "r"
"""The query parameter that lets a respondent resume."""
PROLIFIC_IDS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
CONSENT_STEP = -1
MOST_CHARACTERS = 2000
_PROLIFIC_RETURN = "https://app.prolific.com/submissions/complete?cc="
_WATCHED_SHARE = 0.9
"""Of a page's videos' length, the least time in which it can be answered. Browsers' clocks are loose."""


class Task(Schema):
    """An entry of a respondent's plan."""

    kind: Literal["background", "examples", "clips", "attention"]
    clips: tuple[str, ...] = ()
    asked_for: int | None = Field(default=None, ge=0, lt=len(SEVEN_POINTS.options))
    """The option that an attention check tells the respondent to pick."""


class Reply(Schema):
    step: StrictInt
    token: str = Field(pattern=r"^[0-9a-f]{32}$")
    """Random, and made by the browser, so that a consent which is sent twice makes one respondent."""
    attempt: StrictInt = 0
    values: dict[str, StrictInt | StrictStr] = {}  # noqa: RUF012 (pydantic copies defaults)
    response_s: float = Field(0, ge=0, le=1e8)
    plays: int = Field(0, ge=0, le=1_000_000)


class Interview:
    def __init__(self, study: Study, store: Store, query: Mapping[str, str]) -> None:
        self._study, self._form, self._store = study, study.form, store
        given = {name.upper(): value.strip() for name, value in query.items()}
        # A link whose {{%PROLIFIC_PID%}} was never filled in must not make everyone one respondent.
        self._recruitment = {
            name.lower(): given[name]
            for name in PROLIFIC_IDS
            if re.fullmatch(r"[\w-]{1,64}", given.get(name, ""), re.ASCII)
        }
        self.token = query.get(TOKEN, "")

    def page(self) -> dict[str, Any]:
        form, respondent = self._form, self._respondent()
        page: dict[str, Any] = {"title": form.title, "banner": REHEARSAL if form.rehearsal else ""}
        if respondent is None:
            return page | {
                "kind": "consent",
                "step": CONSENT_STEP,
                "heading": form.title,
                "text": form.consent,
            }
        step = len(respondent.steps)
        page |= {"step": step, "steps": len(respondent.plan), "respondent": respondent.id}
        if respondent.finished:
            code = form.completion_code
            link = _PROLIFIC_RETURN + code if code and "prolific_pid" in respondent.recruitment else None
            return page | {"kind": "done", "heading": "Thank you", "code": code, "link": link}
        tasks = self._tasks(respondent)
        task = tasks[step]
        return page | {
            "kind": task.kind,
            **self._wording(tasks, step),
            "videos": [f"app/{VIDEO_FOLDER}/{clip}.mp4" for clip in task.clips],
            "questions": [question.model_dump(mode="json") for question in self._questions(task)],
            "most_characters": MOST_CHARACTERS,
        }

    def receive(self, sent: object) -> str | None:
        """Store a reply, or return why not. A repeated or stale one is passed over: it changes nothing."""
        try:
            reply = Reply.model_validate(sent)
        except ValidationError:
            return "That answer could not be read. Please reload the page."
        respondent = self._respondent()
        if respondent is None and reply.step == CONSENT_STEP:
            self.token = reply.token
            self._store.join(self._id(), self._plan, self._recruitment)
        if respondent is None or respondent.finished or reply.step != len(respondent.steps):
            return None

        task = self._tasks(respondent)[reply.step]
        shown_at = respondent.steps[reply.step - 1].answered_at if reply.step else respondent.joined_at
        playing_s = sum(self._form.durations_s[clip] for clip in task.clips)
        if task.clips and (
            reply.plays < len(task.clips) or time.time() - shown_at < _WATCHED_SHARE * playing_s
        ):
            return "Please watch to the end before you go on."
        answers = []
        for question in self._questions(task):
            value = reply.values.get(question.id, "")
            if question.options and not (isinstance(value, int) and 0 <= value < len(question.options)):
                return "Please answer every question."
            if answer := _answer(question, value, task):
                answers.append(answer)
        self._store.save(respondent.id, reply.step, answers, response_s=reply.response_s, plays=reply.plays)
        return None

    def _id(self) -> str:
        return respondent_id(self._form, self._recruitment.get("prolific_pid", self.token))

    def _respondent(self) -> Respondent | None:
        return self._store.respondent(self._id())

    def _tasks(self, respondent: Respondent) -> list[Task]:
        with suppress(ValidationError):
            tasks = [Task.model_validate(entry) for entry in respondent.plan]
            in_order = list(respondent.steps) == list(range(len(respondent.steps)))
            if in_order and {clip for task in tasks for clip in task.clips} <= self._form.durations_s.keys():
                return tasks
        raise self._store.damaged(f"the pages of respondent {respondent.id} are not this study's")

    def _plan(self, number: int) -> list[dict[str, Any]]:
        form, key = self._form, self._study.key
        tasks = [
            Task(kind="clips", clips=clips) for clips in trials(key, number, paired=form.design == "paired")
        ]
        rng = Random(f"{key.order_seed}/attention/{number}")
        for _ in range(form.attention_checks):
            # Never the middle option, which someone who does not read is likeliest to pick.
            check = Task(kind="attention", asked_for=rng.choice([0, 1, 2, 4, 5, 6]))
            tasks.insert(rng.randint(1, len(tasks)), check)
        if form.examples:
            tasks.insert(0, Task(kind="examples", clips=form.examples))
        if any(question.about == "respondent" for question in form.questions):
            tasks.insert(0, Task(kind="background"))
        return [task.model_dump(mode="json", exclude_defaults=True) for task in tasks]

    def _questions(self, task: Task) -> list[Question]:
        if task.asked_for is not None:
            text = f"To show that you are reading, choose “{SEVEN_POINTS.options[task.asked_for]}”."
            return [Question(id=ATTENTION, text=text, options=SEVEN_POINTS.options)]
        about = {"background": "respondent", "clips": "clip"}.get(task.kind)
        return [question for question in self._form.questions if question.about == about]

    def _wording(self, tasks: list[Task], step: int) -> dict[str, str]:
        form, task = self._form, tasks[step]
        if task.kind == "background":
            return {"heading": "About you"}
        if task.kind == "attention":
            return {"heading": "Attention check"}
        if task.kind == "examples":
            who = "Bots play in these examples." if form.examples_are_bots else ""
            return {
                "heading": "How the game looks",
                "text": f"{form.instructions}\n\n{who}".strip(),
            }
        rated = [each.kind == "clips" for each in tasks]
        place = sum(rated[: step + 1])
        return {
            "heading": f"{'Pair' if len(task.clips) == 2 else 'Clip'} {place} of {sum(rated)}",
            "text": form.instructions if place == 1 and not form.examples else "",
        }


def _answer(question: Question, value: int | str, task: Task) -> Answer | None:
    clip, other_clip, *_ = *task.clips, "", ""
    if question.id == ATTENTION:
        return Answer(ATTENTION, choice=int(value == task.asked_for))
    if question.options:
        return Answer(question.id, clip, int(value), other_clip=other_clip)
    # PostgreSQL takes neither NUL nor half a surrogate pair.
    text = re.sub(r"[\0\ud800-\udfff]", "", str(value)).strip()[:MOST_CHARACTERS]
    return Answer(question.id, clip, text=text, other_clip=other_clip) if text else None
