"""From a comparison's results to its page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from vrena_evaluation.comparing import disturbances
from vrena_evaluation.comparing.results import WORKING_SUCCESS_RATE, Comparison, Standing
from vrena_evaluation.measuring import metrics
from vrena_evaluation.reporting import charts, reviews
from vrena_evaluation.reporting.pages import histograms_of, template
from vrena_evaluation.reporting.reviews import Review
from vrena_evaluation.results import auc_of

MOST_IN_MATRIX = 16


def comparison_html(
    comparison: Comparison, seen: Mapping[str, Review], reference_seen: Review | None, order: Sequence[str]
) -> str:
    """`order` is that in which the policies were named, which is also the order of a sweep's values."""
    finished = {name: each for name, each in comparison.policies.items() if each.status == "ok"}
    judged = {name: each for name, each in finished.items() if each.judge_auc is not None}
    working = [
        name
        for name, each in finished.items()
        if each.source == "policy" and (each.success_rate or 0) >= WORKING_SUCCESS_RATE
    ]
    return template("comparison.html.jinja").render(
        comparison=comparison,
        finished=finished,
        judged=judged,
        leader=working[0] if working else None,
        seen=seen,
        reference_seen=reference_seen,
        scatter=charts.skill_against_believability(finished) if judged else None,
        sweeps=dict(_sweeps({name: finished[name] for name in order if name in finished})),
        tests=_both_ways(comparison),
        drops={(each.policy, each.condition, each.metric): each for each in comparison.robustness_tests},
        histograms={name: histograms_of(each) for name, each in seen.items()},
        working_rate=WORKING_SUCCESS_RATE,
        most_in_matrix=MOST_IN_MATRIX,
        auc_of=auc_of,
        charts=charts,
        disturbances=disturbances,
        metrics=metrics,
        reviews=reviews,
    )


def _sweeps(standings: Mapping[str, Standing]) -> Iterator[tuple[str, bytes]]:
    for swept in dict.fromkeys(key for each in standings.values() for key in each.varied):
        lines: dict[str, dict[str, Standing]] = {}
        for name, standing in standings.items():
            if (value := standing.varied.get(swept)) is not None:
                label = re.sub(rf"(?<=[@,]){re.escape(f'{swept}={value}')}(,|$)", "", name).rstrip("@,")
                lines.setdefault(label, {})[value] = standing
        values = list(dict.fromkeys(value for points in lines.values() for value in points))
        if len(values) > 1:
            yield swept, charts.sweep_chart(swept, values, [charts.Series(*line) for line in lines.items()])


def _both_ways(comparison: Comparison) -> dict[tuple[str, str, str], dict[str, Any]]:
    cells = {}
    for test in comparison.tests:
        for row, column, sign in (test.first, test.second, 1), (test.second, test.first, -1):
            ends = sorted(sign * end for end in test.difference.interval or ())
            found = {"gap": sign * test.difference.value, "ends": ends, "p": test.p_holm, "pairs": test.pairs}
            cells[test.metric, row, column] = found
    return cells
