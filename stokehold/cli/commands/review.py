"""Reviewing labels: `review` (FiftyOne) and `decisions`."""

from pathlib import Path
from typing import Annotated

import typer

from curation.settings import SourceSettings
from stokehold.workspace import Workspace

app = typer.Typer()

Port = Annotated[int, typer.Option(min=1, max=65535, help="The port on loopback.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")]


@app.command()
def review(
    dataset: Annotated[
        Path | None, typer.Argument(help="Any readable source. By default, the workspace's images.")
    ] = None,
    port: Port = 5151,
    no_browser: NoBrowser = False,
    model: Annotated[
        str | None, typer.Option(metavar="M", help="The model that ranks the mistakes: a name or a file.")
    ] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B", help="Names of DATASET's class numbers.")
    ] = None,
) -> None:
    """Look through the images in FiftyOne, likeliest mistakes first. Edits are saved as you make them."""
    from curation.review import ports
    from stokehold.review import session

    ports.require_free(port)
    if dataset:
        images = session.Images.of_source(
            dataset, SourceSettings(classes=classes.split(",") if classes else None)
        )
    else:
        images = session.Images.of_workspace()
    session.review(images, model, port, browser=not no_browser)


@app.command("decisions")
def list_decisions() -> None:
    """Count the review decisions, and list those in conflict or whose image has changed or gone."""
    from stokehold.review.session import summarise

    summarise(Workspace.find())
