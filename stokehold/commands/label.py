"""Reviewing labels in Label Studio: `label start`, `label send` and `label pull`."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from curation.errors import UserError
from stokehold.commands.review import STATE, NoBrowser, Port, collection_of, stop_like_ctrl_c, summarise
from stokehold.workspace import DECISIONS, Workspace

if TYPE_CHECKING:
    from curation.review.label_studio import Project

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

    from curation.review import label_server, ports

    folder, url = Workspace.find().root / STATE / "label-studio", f"http://{ports.LOOPBACK}:{port}"
    ports.require_free(port)
    print("Starting Label Studio. The first time, it is installed and takes a minute or two.", flush=True)
    stop_like_ctrl_c()
    with suppress(KeyboardInterrupt), label_server.running(folder, port) as server:
        print(f"It is at {url}; the email and password are in {label_server.login_file(folder)}")
        print(
            "In another terminal, run `stokehold label send`, and later `stokehold label pull`.", flush=True
        )
        if not no_browser:
            webbrowser.open(url)
        server.wait()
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
    from curation.review import catalogue, decisions
    from stokehold.proposals import opinions_of

    if not view and not source:
        raise UserError(f"say what to send: --source NAME, or --view {' | '.join(catalogue.VIEWS)}")
    workspace = Workspace.find()
    items = [
        item
        for item in collection_of(workspace).items(decisions.read(workspace.root / DECISIONS))
        if item.ticket
    ]
    if source:
        names = sorted({item.record.source for item in items})
        if source not in names:
            raise UserError(
                f"no source {source} has been through `dvc repro curate`; these have: {', '.join(names)}"
            )
        items = [item for item in items if item.record.source == source]
    catalogue.in_view([], view or "unboxed")  # refuses a wrong name before anything is made on the server
    target = _project(workspace, url, project, create=True)
    opinion = next(iter(opinions_of(workspace, proposals, workspace.root / STATE)), None)
    if opinion:
        opinion.attach(items)
        if view and catalogue.VIEWS[view].needs_model:
            opinion.complete([item for item in items if not item.record.synthetic])
            for item in items:
                item.judge(opinion.name)
    items = catalogue.in_view(items, view) if view else items
    if opinion and proposals:
        opinion.complete(items)
    sent = target.send(items, opinion.name if opinion and proposals else None, limit)
    print(f"Sent {sent:,} of the {len(items):,} images chosen. They are at {target.url}")


@label.command()
def pull(url: Url = None, project: Title = None) -> None:
    """Bring the submitted annotations back as decisions."""
    workspace = Workspace.find()
    new = _project(workspace, url, project, create=False).pull(workspace.root / DECISIONS)
    print(f"Brought back {len(new):,} new decisions.{' Run `dvc repro` to use them.' if new else ''}")
    summarise(workspace)


def _project(workspace: Workspace, url: str | None, title: str | None, create: bool) -> "Project":
    from curation.review.label_server import read_login
    from curation.review.label_studio import Project, Server

    if url:
        if not (token := os.environ.get("LABEL_STUDIO_API_KEY")):
            raise UserError(
                "put the token from your server's Account & Settings page in LABEL_STUDIO_API_KEY"
            )
        server = Server(url, token, "check the address, and that the server is running")
    elif login := read_login(workspace.root / STATE / "label-studio"):
        server = Server(login.url, login.token, "run `stokehold label start` in another terminal")
    else:
        raise UserError("run `stokehold label start` in another terminal, or give your own server's --url")
    # Label Studio allows titles of 50 characters.
    return Project(server, title or f"Stokehold: {workspace.root.name}"[:50].strip(), create)
