"""Letting a flag that takes recordings take all the paths that the shell makes of a pattern."""

from typing import Any


def repeat_recording_flags(vrena: Any, words: list[str]) -> list[str]:
    """Turn `--reference a b` into `--reference a --reference b`, for each flag that takes recordings.

    In a command that also takes policies, a word after such a flag is still a policy, unless it is the
    path of recordings.
    """
    command = vrena.commands.get(words[0]) if words else None
    if command is None:
        return words
    options = [each for each in command.params if each.param_type_name == "option"]
    flags = {name for each in options if each.metavar == "RECORDINGS" and each.multiple for name in each.opts}
    takes_arguments = len(options) < len(command.params)

    repeated: list[str] = []
    for word in words:
        follows_recordings = len(repeated) >= 2 and repeated[-2] in flags and not word.startswith("-")
        if follows_recordings and (not takes_arguments or _holds_recordings(word)):
            repeated.append(repeated[-2])
        repeated.append(word)
    return repeated


def _holds_recordings(word: str) -> bool:
    from vrena_env.recording.loading import holds_recordings
    from vrena_policies.catalogue import is_builtin

    return not is_builtin(word) and holds_recordings(word)
