"""Making a workspace, and the stages that join the pipeline's parts."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

app = typer.Typer()
stages = typer.Typer()

Preset = Annotated[
    Literal["smoke", "quick", "paper"],
    typer.Option(
        help="smoke: two minutes, for tests. quick: for a CPU. paper: the papers' settings, for a GPU."
    ),
]


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")], preset: Preset = "quick") -> None:
    """Make a workspace: a folder in which `dvc repro` runs."""
    from stokehold.workspace.scaffold import create

    versioned = create(folder, preset)
    print(f"Made a `{preset}` workspace. Its settings are in {folder / 'params.yaml'}. Next:\n")
    print(f"    cd {shlex.quote(str(folder))}\n    dvc repro")
    if not versioned:
        print(
            "\nIt is not under git, which `dvc exp` and `dvc metrics diff` need. To change that, run there:\n"
        )
        print("    git init && dvc config --local --unset core.no_scm")


@app.command()
def upgrade() -> None:
    """Bring this workspace's dvc.yaml up to this version, keeping your own changes to it."""
    from stokehold.workspace import Workspace, code_links, upgrade

    root = Workspace.find().root
    done = upgrade.upgrade(root)
    code_links.link(root)
    print("Updated dvc.yaml. Run `dvc repro`." if done.changed else "Nothing in dvc.yaml was changed.")
    if done.conflicts:
        print("You changed these too, so they stay as you left them:", *done.conflicts, sep="\n  ")


@app.command()
def params(preset: Preset = "quick") -> None:
    """Print a preset's params.yaml, with every setting explained."""
    from stokehold.workspace.params import commented

    print(commented(preset), end="")


@app.command()
def doctor() -> None:
    """Say what this machine and workspace lack, and how to get it."""
    from stokehold.doctor import examine

    healthy = True
    for finding in examine():
        print(f"{finding.state:8}{finding.subject:11}{finding.detail}", flush=True)
        if finding.remedy:
            print(f"{'':19}-> {finding.remedy}")
        healthy &= finding.state != "missing"
    raise typer.Exit(0 if healthy else 1)


@stages.command()
def check() -> None:
    """Check params.yaml, and fingerprint the code of each stage."""
    from stokehold.cli import stage_functions
    from stokehold.workspace import Workspace, code_links, ship
    from stokehold_core.fingerprint import fingerprint

    workspace = Workspace.find()
    workspace.check()
    ship.find(workspace.root)
    code_links.link(workspace.root)
    files = {
        workspace.fingerprints / name: fingerprint(function) for name, function in stage_functions().items()
    }
    files[workspace.ingested / ".keep"] = "`dvc repro` puts each source here, in Stokehold's format.\n"
    files[workspace.scene / ".keep"] = "Put a .blend or .glb file of your own ship here.\n"
    files[workspace.sources / ".keep"] = "`stokehold add` copies each source here.\n"
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


@stages.command()
def backgrounds() -> None:
    """Write a digest of each background source, which is all that `compose` needs to know of the sources."""
    import hashlib
    import json

    from stokehold.workspace import Workspace

    workspace = Workspace.find()
    digests = {}
    for name, source in workspace.settings.sources.items():
        if source.role == "background":
            digest = hashlib.sha256()
            for path in sorted((workspace.ingested / name).rglob("*")):
                digest.update(path.read_bytes() if path.is_file() else b"")
            digests[name] = digest.hexdigest()
    workspace.background_digests.write_text(json.dumps(digests, sort_keys=True))


@stages.command()
def report() -> None:
    """Write reports/index.html."""
    from stokehold.report.page import write
    from stokehold.workspace import Workspace

    workspace = Workspace.find()
    page = write(workspace, list(workspace.settings.models))
    print(f"The report is at {page}")
