import shlex
import sys
from pathlib import Path
from typing import Annotated

from vrena_cli import console, flags


def command(
    out: Annotated[Path, flags.option("DIR", "The folder for everything that it makes.")] = Path("demo"),
    episodes: Annotated[int, flags.episodes(least=6, most=10_000)] = 20,
    seed: flags.Seed = 0,
    force: flags.Force = False,
    as_json: flags.Json = False,
) -> None:
    """Run the whole pipeline on synthetic play: record, refine, compare, film, and build a study.

    Example: vrena demo --out demo
    """
    from vrena_cli.demo import run_demo

    made = run_demo(out, episodes, seed, force, console.progress_bar)
    # `make demo` does not activate the venv, so the hint names this very program.
    vrena = shlex.quote(sys.argv[0]) if Path(sys.argv[0]).stem == "vrena" else "vrena"
    console.finish(
        as_json,
        made,
        f"\nReport    {made['report']}",
        f"Coverage  {made['coverage']}",
        f"Videos    {made['videos'][0].parent}",
        f"Study     {made['study']}",
        "\nAll of this play is synthetic, so the study is marked as a rehearsal.",
        f"Host it:         {vrena} survey serve {shlex.quote(str(made['study']))}",
        f"Record people:   {vrena} play --out people",
    )
