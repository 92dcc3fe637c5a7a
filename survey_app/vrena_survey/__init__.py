"""Studies: building, hosting and tallying them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vrena_survey.answers import clip_ratings, delete_respondent, export_study, tally_file, tally_study
    from vrena_survey.building.builder import build_study
    from vrena_survey.hosting.app import run_app
    from vrena_survey.hosting.server import serve_study
    from vrena_survey.tally.planner import plan_study

__all__ = [
    "build_study",
    "clip_ratings",
    "delete_respondent",
    "export_study",
    "plan_study",
    "run_app",
    "serve_study",
    "tally_file",
    "tally_study",
]
_MODULES = {
    "build_study": "building.builder",
    "plan_study": "tally.planner",
    "run_app": "hosting.app",
    "serve_study": "hosting.server",
}


def __getattr__(name: str) -> Any:
    """Each name loads on first use, so that a tally needs no Streamlit, and a server no renderer."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'answers')}"), name)
