"""Reviewing labels in Label Studio: `label start`, `label send` and `label pull`."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from stokehold.cli.commands.review import NoBrowser, Port
from stokehold.workspace import Workspace
from stokehold_core.errors import UserError

if TYPE_CHECKING:
    from curation.review.label_studio.project import Project

app = typer.Typer()
label = typer.Typer(help="Draw and correct boxes in Label Studio.", no_args_is_help=True)
app.add_typer(label, name="label")

Url = Annotated[
    str | None,
    typer.Option(envvar="LABEL_STUDIO_URL", help="Your own server. Put its token in LABEL_STUDIO_API_KEY."),
]
Title = Annotated[
    str | None, typer.Option("--project", help="By default, named after the workspace's folder.")
]


@label.command()
def start(port: Port = 8080, no_browser: NoBrowser = False) -> None:
    """Run a local server for this workspace until Ctrl-C."""
    import webbrowser

    from curation.review import ports
    from curation.review.label_studio.server import login_file, running
    from stokehold.review.session import stop_like_ctrl_c

    folder, url = Workspace.find().review_state / "label-studio", f"http://{ports.LOOPBACK}:{port}"
    ports.require_free(port)
    print("Starting Label Studio. The first time, it is installed and takes a minute or two.", flush=True)
    stop_like_ctrl_c()
    with suppress(KeyboardInterrupt), running(folder, port) as process:
        print(f"It is at {url}; the email and password are in {login_file(folder)}")
        print(
            "In another terminal, run `stokehold label send`, and later `stokehold label pull`.", flush=True
        )
        if not no_browser:
            webbrowser.open(url)
        process.wait()
        raise UserError(f"Label Studio stopped: see {folder / 'server.log'}. Submitted work is kept")


@label.command()
def send(
    view: Annotated[
        str | None, typer.Option(help="A view of `stokehold review`, such as unboxed or mistakes.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="One source's images, or `synthetic`.")] = None,
    proposals: Annotated[
        str | None,
        typer.Option(metavar="M", help="Fill in this model's boxes in place of the current labels."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Send at most this many new tasks.")] = None,
    url: Url = None,
    project: Title = None,
) -> None:
    """Send a view or a source. An image that is already there is not sent again."""
    from curation.review import decisions
    from stokehold.review.label_queue import LabelQueue
    from stokehold.review.session import catalogue_of

    workspace = Workspace.find()
    items = catalogue_of(workspace).items(decisions.read(workspace.decisions))
    queue = LabelQueue(items, view, source, proposals, workspace, workspace.review_state)
    print(queue.send(_project(workspace, url, project, create=True), limit))


@label.command()
def pull(url: Url = None, project: Title = None) -> None:
    """Bring the submitted annotations back as decisions."""
    from stokehold.review.session import catalogue_of, summarise

    workspace = Workspace.find()
    target = _project(workspace, url, project, create=False)
    fires = {record.id for record in catalogue_of(workspace).records if record.shows("fire")}
    new, notes = target.pull(workspace.decisions, fires)
    print(f"Brought back {len(new):,} new decisions.{' Run `dvc repro` to use them.' if new else ''}")
    for note in notes:
        print(f"  {note}")
    summarise(workspace)


def _project(workspace: Workspace, url: str | None, title: str | None, create: bool) -> "Project":
    from curation.review.label_studio.client import Connection
    from curation.review.label_studio.project import Project
    from curation.review.label_studio.server import read_login

    if url:
        if not (token := os.environ.get("LABEL_STUDIO_API_KEY")):
            raise UserError(
                "put the token from your server's Account & Settings page in LABEL_STUDIO_API_KEY"
            )
        server = Connection(url, token, "check the address, and that the server is running")
    elif login := read_login(workspace.review_state / "label-studio"):
        server = Connection(login.url, login.token, "run `stokehold label start` in another terminal")
    else:
        raise UserError("run `stokehold label start` in another terminal, or give your own server's --url")
    # Label Studio allows titles of 50 characters.
    return Project(server, title or f"Stokehold: {workspace.root.name}"[:50].strip(), create)
