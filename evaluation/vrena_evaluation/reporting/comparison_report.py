"""From a comparison's results to its page."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jinja2

from vrena_evaluation.comparing import disturbances
from vrena_evaluation.comparing.results import WORKING_SUCCESS_RATE, Comparison, Standing
from vrena_evaluation.judging.tells import FeatureDistance
from vrena_evaluation.measuring import metrics
from vrena_evaluation.reporting import charts, reviews
from vrena_evaluation.reporting.reviews import Review

MOST_IN_MATRIX = 16
_LEAST_HISTOGRAMS = 3
_HISTOGRAM_SIZE = 240, 70


def report_html(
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
        charts=charts,
        disturbances=disturbances,
        metrics=metrics,
        reviews=reviews,
    )


def template(name: str) -> jinja2.Template:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"embedded": _embedded, "steps": _steps, "short": _short}
    return pages.get_template(name)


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


def histograms_of(review: Review) -> list[tuple[FeatureDistance, bool]]:
    """The tells' features, filled up with the furthest apart. Each comes with whether it is a tell."""
    if not (verdict := review.verdict):
        return []
    by_name = {feature.name: feature for feature in verdict.features}
    names = list(dict.fromkeys([*verdict.tell_features, *by_name]))
    return [
        (by_name[name], name in verdict.tell_features)
        for name in names[: max(len(verdict.tells), _LEAST_HISTOGRAMS)]
    ]


def _steps(shares: Sequence[float], tallest: float) -> str:
    """A histogram's outline as an SVG path."""
    width, height = _HISTOGRAM_SIZE
    tops = (
        f"V{height * (1 - 0.95 * share / tallest):.1f}H{width * (number + 1) / len(shares):.1f}"
        for number, share in enumerate(shares)
    )
    return f"M0 {height}{''.join(tops)}V{height}"


def _short(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.2g}"


def _embedded(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
