"""From a judged tournament to its page."""

from collections.abc import Mapping, Sequence

from vrena_env.recording.recording import Recording
from vrena_evaluation.reporting import charts, reviews
from vrena_evaluation.reporting.pages import histograms_of, template
from vrena_evaluation.reporting.reviews import Review
from vrena_evaluation.results import Estimate, auc_of
from vrena_evaluation.tournaments.results import Tournament

_COMBAT = {
    "aim_error_median": ("Aim error", "{:.1f}°"),
    "aim_hits": ("Shots that hurt", "{:.0%}"),
    "reaction_shot_median": ("First sight to first shot", "{:.2f} s"),
    "fight_range_mean": ("Range", "{:.0f} m"),
    "fight_strafe_mean": ("Sideways speed", "{:.1f} m/s"),
}


def tournament_html(
    tournament: Tournament, seen: Mapping[str, Review], reference: Sequence[Recording]
) -> str:
    standings = tournament.policies
    judged = {name: verdict for name in standings if (verdict := seen[name].verdict)}
    ratings = {
        name: Estimate(value=each.rating, interval=each.rating_interval) for name, each in standings.items()
    }
    aucs = {name: auc for name, each in standings.items() if (auc := auc_of(each))}
    return template("tournament.html.jinja").render(
        tournament=tournament,
        settings=tournament.settings,
        standings=standings,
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
        charts=charts,
        reviews=reviews,
    )
