"""The flags of commands that spread their work over processes or a cluster."""

from typing import Annotated

import typer

Jobs = Annotated[
    int | None,
    typer.Option(min=1, max=256, help="How many local processes to use.", show_default="one for each core"),
]
Cluster = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Run on this Dask scheduler's workers. They need Vrena, and none of your files.",
        show_default=False,
    ),
]
