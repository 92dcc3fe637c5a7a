"""From a judged tournament to its page."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vrena_env.recording.recording import Recording
from vrena_evaluation.comparing.plan import versions
from vrena_evaluation.comparing.results import Estimate
from vrena_evaluation.reporting import charts, reviews
from vrena_evaluation.reporting.comparison_report import histograms_of, template

if TYPE_CHECKING:
    from vrena_evaluation.tournaments.tournament import Tournament

_COMBAT = {
    "aim_error_median": ("Aim error", "{:.1f}°"),
    "aim_hits": ("Shots that hurt", "{:.0%}"),
    "reaction_shot_median": ("First sight to first shot", "{:.2f} s"),
    "fight_range_mean": ("Range", "{:.0f} m"),
    "fight_strafe_mean": ("Sideways speed", "{:.1f} m/s"),
}


def match_report_html(tournament: "Tournament", reference: Sequence[Recording]) -> str:
    seen = tournament.reviews
    verdicts = {name: seen[name].verdict for name in tournament.standings}
    judged = {name: verdict for name, verdict in verdicts.items() if verdict}
    ratings = {
        name: Estimate.model_validate({"value": each.rating, "interval": each.rating_interval})
        for name, each in tournament.standings.items()
    }
    aucs = {
        name: Estimate.model_validate({"value": each.auc, "interval": each.auc_interval})
        for name, each in judged.items()
    }
    return template("tournament.html.jinja").render(
        summary=tournament.summary(),
        standings=tournament.standings,
        seen=seen,
        judged=judged,
        likest=min(
            judged, key=lambda name: (round(judged[name].auc, 2), judged[name].mean_distance), default=None
        ),
        sources=sorted({run.info.source for run in reference}),
        reference_count=len(reference),
        scatter=charts.rating_against_believability(ratings, aucs) if judged else None,
        combat=_COMBAT,
        features={name: {each.name: each for each in verdict.features} for name, verdict in judged.items()},
        histograms={name: histograms_of(each) for name, each in seen.items()},
        versions=versions(),
        charts=charts,
        reviews=reviews,
    )
