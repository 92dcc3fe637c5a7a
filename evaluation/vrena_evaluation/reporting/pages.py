"""What both reports are made with: the templates, their filters, and the choice of histograms."""

import base64
from collections.abc import Sequence

import jinja2

from vrena_evaluation.judging.tells import FeatureDistance
from vrena_evaluation.reporting.reviews import Review

_LEAST_HISTOGRAMS = 3
_HISTOGRAM_SIZE = 240, 70


def template(name: str) -> jinja2.Template:
    """Load one of the templates in this folder. It escapes all text, since names come from users."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"embedded": _embedded, "steps": _steps, "short": _short}
    return pages.get_template(name)


def histograms_of(review: Review) -> list[tuple[FeatureDistance, bool]]:
    """The features to draw, each with whether it is a tell. If tells are few, the furthest apart follow."""
    if not (verdict := review.verdict):
        return []
    by_name = {feature.name: feature for feature in verdict.features}
    names = list(dict.fromkeys([*verdict.tell_features, *by_name]))
    shown = names[: max(len(verdict.tells), _LEAST_HISTOGRAMS)]
    return [(by_name[name], name in verdict.tell_features) for name in shown]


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
    """A data URL, so that the page needs no other file."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
