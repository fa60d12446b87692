"""Commands and stages for real data: add, inspect, convert, export; ingest, curate, augment."""

import json
import shutil
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from pydantic import ValidationError

from curation.dataset import SYNTHETIC
from curation.description import describe
from curation.errors import UserError
from curation.settings import SourceSettings
from stokehold.workspace import DECISIONS, Workspace

app = typer.Typer()
stages = typer.Typer()

Classes = Annotated[
    str | None, typer.Option(metavar="A,B", help="Names of class numbers 0, 1, ..., such as smoke,fire.")
]
Rename = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=MEANING", help="A class or folder name means fire, smoke, no-fire or ignore."),
]
NoFire = Annotated[bool, typer.Option("--no-fire", help="Images that have no label show no fire.")]
To = Annotated[
    Literal["coco", "yolo", "voc"], typer.Option(case_sensitive=False, help="The format to write.")
]
Out = Annotated[Path, typer.Argument(help="A new or empty folder.")]
SourcePath = Annotated[Path, typer.Argument(help="A folder or a zip.")]


@app.command()
def add(
    path: Annotated[str, typer.Argument(help="A folder, a zip, or kaggle:OWNER/NAME.")],
    role: Annotated[
        Literal["train", "test", "background"],
        typer.Option(case_sensitive=False, help="Train on it, only evaluate on it, or compose fire into it."),
    ] = "train",
    classes: Classes = None,
    no_fire: NoFire = False,
    rename: Rename = None,
    labelled: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Classes labelled wherever they show; by default, those boxed."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="Its name in params.yaml; by default, the folder's.")
    ] = None,
    licence: Annotated[str | None, typer.Option("--licence", "--license", help="Its licence.")] = None,
    credit: Annotated[str | None, typer.Option(help="Who made and labelled it.")] = None,
    frames_per_second: Annotated[
        float | None, typer.Option(help="Frames sampled per second of video.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the source of that name.")] = False,
) -> None:
    """Recognise a real source, copy it under data/sources/ and record it in params.yaml."""
    from curation import intake
    from curation.ingest import prepare

    workspace = Workspace.find()
    name = intake.default_name(path) if name is None else name
    settings = _settings(
        classes,
        rename,
        no_fire,
        role=role,
        labelled=_words(labelled),
        licence=licence,
        credit=credit,
        frames_per_second=frames_per_second,
    )
    _validated(type(workspace.settings), sources={name: settings}, models=workspace.settings.models)
    if name == SYNTHETIC:
        raise UserError(f"--name: {SYNTHETIC} is the name of the generated images")
    known = name in workspace.settings.sources
    if known and not replace:
        raise UserError(f"There is already a source named {name}: pass --name for another, or --replace")
    target = workspace.root / "data/sources" / name
    with intake.fetch(path) as (folder, stated):
        source = prepare(folder, settings, name)
        intake.copy_source(folder, target, replace=known)
    source.licence = licence or stated.get("licence") or source.licence
    source.credit = credit or stated.get("credit") or source.credit
    try:
        workspace.track(target)
        workspace.record_source(
            name, settings.model_copy(update={"licence": source.licence, "credit": source.credit})
        )
    except BaseException:
        if not known:
            shutil.rmtree(target)
            target.with_name(f"{name}.dvc").unlink(missing_ok=True)
        raise
    describe(source)
    if source.licence is None:
        print("No licence is stated: record it under `sources` in params.yaml.")
    print(f"Added {name} as a {role} source. Run `dvc repro` to use it.")


@app.command()
def inspect(
    path: SourcePath,
    classes: Classes = None,
    no_fire: NoFire = False,
    rename: Rename = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every problem.")] = False,
) -> None:
    """Say what a source holds and what is wrong with it, changing nothing."""
    from curation import sources
    from curation.archive import as_folder

    with as_folder(path) as folder:
        source = sources.read(folder, _settings(classes, rename, no_fire), path.name)
    if as_json:
        print(json.dumps(source.summary(), indent=2))
    else:
        describe(source)


@app.command()
def convert(
    src: SourcePath, out: Out, to: To, classes: Classes = None, no_fire: NoFire = False, rename: Rename = None
) -> None:
    """Write a source as COCO, YOLO or VOC."""
    from curation import export

    source = export.convert(src, out, to, _settings(classes, rename, no_fire))
    describe(source)
    print(f"Wrote {len(source.records):,} images to {out} as {to}.")


@app.command("export")
def export_splits(
    out: Out,
    to: To,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B", help="By default fire, and smoke too if that costs no image.")
    ] = None,
) -> None:
    """Write the workspace's curated splits as COCO, YOLO or VOC."""
    from curation import export

    written, left_out = export.export(Workspace.find().curated(), out, to, _words(classes))
    labelled = " and ".join(written[0].labelled)
    print(f"Wrote {len(written):,} images to {out} as {to}, labelled for {labelled}.")
    if left_out:
        print(f"Left out {left_out:,} not boxed for {labelled}, which other tools would take for background.")


@stages.command("ingest")
def ingest_stage(name: str) -> None:
    """Turn one source into a dataset."""
    from curation.ingest import ingest

    workspace = Workspace.find()
    if name not in workspace.settings.sources:
        raise UserError(f"params.yaml has no source named {name}")
    data = workspace.root / "data"
    describe(
        ingest(data / "sources" / name, data / "ingested" / name, name, workspace.settings.sources[name])
    )


@stages.command("curate")
def curate_stage() -> None:
    """Merge synthetic and real images, group duplicates, split and balance."""
    from curation.card import write_card
    from curation.curate import curate
    from curation.review import decisions

    workspace = Workspace.find()
    data = workspace.root / "data"
    ingested = [data / "ingested" / name for name in sorted(workspace.settings.sources)]
    settings, decided = workspace.settings.curate, decisions.read(workspace.root / DECISIONS)
    records, info = curate(
        data / "synthetic", ingested, data / "curated", data / "splits.csv", settings, decided
    )
    for line in info["review"]:
        print(line)
    write_card(workspace.root / "reports/dataset-card.md", records, info)
    counts = (
        f"{sum(record.split == split for record in records):,} {split}" for split in ("train", "val", "test")
    )
    print(f"Curated {', '.join(counts)}; dropped {len(info['dropped']):,}. See reports/dataset-card.md.")


@stages.command("augment")
def augment_stage() -> None:
    """Store augmented copies of the training images, if params.yaml asks for any."""
    from curation.copies import store_copies

    workspace = Workspace.find()
    data = workspace.root / "data"
    copies = store_copies(data / "curated", data / "augmented", workspace.settings.augment)
    print(f"Stored {len(copies):,} augmented copies." if copies else "Images are augmented while training.")


def _words(text: str | None) -> list[str] | None:
    return None if text is None else [word.strip().lower() for word in text.replace(";", ",").split(",")]


def _settings(classes: str | None, rename: list[str] | None, no_fire: bool, **others: Any) -> SourceSettings:
    pairs = [pair.rpartition("=") for each in rename or () for pair in each.split(",")]
    if not all(own for own, _, _ in pairs):
        raise UserError("Write --rename as NAME=MEANING, such as --rename blaze=fire")
    return _validated(
        SourceSettings,
        classes=_words(classes),
        rename={own.strip(): meant.strip().lower() for own, _, meant in pairs},
        no_fire=no_fire,
        **{key: value for key, value in others.items() if value is not None},
    )


def _validated[Model](model: type[Model], **values: Any) -> Model:
    try:
        return model(**values)
    except ValidationError as error:
        first = error.errors()[0]
        option = str(first["loc"][0]).replace("sources", "name").replace("_", "-")
        raise UserError(f"--{option}: {first['msg']}") from None
