from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from vrena_cli import console, flags

if TYPE_CHECKING:
    from vrena_evaluation.judging.groups import Side
    from vrena_evaluation.judging.verdict import Verdict


def command(
    reference: Annotated[list[Path], flags.REFERENCE],
    candidate: Annotated[
        list[Path], flags.option("RECORDINGS", "The play to judge: a file or a folder. Repeat it for more.")
    ],
    player: Annotated[
        str | None,
        flags.option("NAME", "Judge only this player of the candidate's, such as one side of a match."),
    ] = None,
    study: Annotated[
        Path | None, flags.option("STUDY", "A finished study of these recordings, to set beside the scores.")
    ] = None,
    window: Annotated[
        float | None, flags.option("SECONDS", "The play in a window.", "4", min=1, max=60)
    ] = None,
    arena: flags.ArenaOfRecordings = None,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Test whether a classifier can tell a candidate's movement from a reference's, and say how.

    An AUC of 0.5 means that it cannot, and 1 that it always can. It screens bots, and is no survey.

    Example: vrena judge --reference people --candidate bot-runs
    """
    from vrena_evaluation import judge

    ratings = None
    if study:
        from vrena_survey import clip_ratings

        ratings = clip_ratings(study)
    with console.progress_bar("Judging") as progress:
        verdict = judge(
            reference,
            candidate,
            player=player,
            arena=arena,
            window_s=window,
            ratings=ratings,
            seed=seed,
            progress=progress,
        )
    for warning in verdict.warnings:
        console.stderr.print(f"Warning: {warning}", soft_wrap=True)
    console.finish(as_json, _without_histograms(verdict), *_lines(verdict))


def _without_histograms(verdict: "Verdict") -> dict[str, Any]:
    whole = asdict(verdict)
    for feature in whole["features"]:
        del feature["bin_edges"], feature["reference_shares"], feature["candidate_shares"]
    return whole


def _lines(verdict: "Verdict") -> list[str]:
    """The verdict as text for people."""
    low, high = verdict.auc_interval
    finding = "can tell them apart" if low > 0.5 else "found no clear difference, which is no proof of none"
    lines = [
        f"AUC {verdict.auc:.2f} (95% interval {low:.2f} to {high:.2f}): the judge {finding}.",
        f"Reference: {_side(verdict.reference)}",
        f"Candidate: {_side(verdict.candidate)}",
        f"Windows of {verdict.window_s:.2g} s at {verdict.rate_hz:.3g} Hz: {', '.join(verdict.channels)}.",
        f"{verdict.copy_share:.0%} of the candidate's play is a copy of the reference's.",
    ]
    if verdict.tells:
        distances = {feature.name: feature.distance for feature in verdict.features}
        lines += ["", "What gives the candidate away (distance from 0 to 1):"]
        lines += [
            f"  {distances[name]:.2f}  {tell}"
            for name, tell in zip(verdict.tell_features, verdict.tells, strict=True)
        ]
    if found := verdict.agreement:
        lines += ["", f"Agreement with the study's ratings of {found.clips} clips:"]
        if found.interval:
            low, high = found.interval
            lines.append(
                f"  Spearman's ρ {found.spearman:.2f} "
                f"(95% interval {low:.2f} to {high:.2f}, p = {found.p_value:.2g})"
            )
        else:
            lines.append("  none can be measured, since the ratings or the scores are all the same")
        if found.unmatched_clips:
            lines.append(f"  {found.unmatched_clips} more rated clips are not among these recordings.")
    return lines


def _side(side: "Side") -> str:
    players = "1 player" if side.players == 1 else f"{side.players} players"
    return (
        f"{side.recordings} {' and '.join(side.sources)} recordings by {players}, "
        f"{side.windows} windows, held out by {side.split_by}."
    )
