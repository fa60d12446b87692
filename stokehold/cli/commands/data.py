"""Commands and stages for real data: add, inspect, convert, export; ingest, curate, augment."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from curation.settings import SourceSettings
from curation.sources.description import describe
from stokehold.options import validated
from stokehold.workspace import Workspace
from stokehold.workspace.paths import RELATIVE
from stokehold_core.errors import UserError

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
        Literal["train", "test", "background"] | None,
        typer.Option(
            case_sensitive=False,
            help="Train on it (the default), only evaluate on it, or compose fire into it.",
        ),
    ] = None,
    classes: Classes = None,
    no_fire: Annotated[
        bool | None,
        typer.Option(
            "--no-fire/--maybe-fire", help="Images that have no label show no fire, or are unknown."
        ),
    ] = None,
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
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Replace the files of the source of that name. Its settings stay."),
    ] = False,
) -> None:
    """Recognise a real source, copy it under data/sources/ and record it in params.yaml."""
    from curation.sources.intake import default_name
    from stokehold.workspace import sources

    name = default_name(path) if name is None else name
    given = _given(
        classes,
        rename,
        no_fire=no_fire,
        role=role,
        labelled=_words(labelled),
        licence=licence,
        credit=credit,
        frames_per_second=frames_per_second,
    )
    added = sources.add(Workspace.find().root, path, name, given, replace)
    describe(added.source)
    if added.set_aside:
        print(f"The other files that lay in its place are now in {added.set_aside}.")
    if added.settings.no_fire and no_fire is None:
        print("As before, its images without a label count as no fire. To change that, pass --maybe-fire.")
    if added.source.licence is None:
        print("No licence is stated: record it under `sources` in params.yaml.")
    print(f"Added {name} as a {added.settings.role} source. Run `dvc repro` to use it.")


@app.command()
def inspect(
    path: SourcePath,
    classes: Classes = None,
    no_fire: NoFire = False,
    rename: Rename = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every problem.")] = False,
) -> None:
    """Say what a source holds and what is wrong with it, changing nothing."""
    from curation.media.archive import as_folder
    from curation.sources import reading

    with as_folder(path) as folder:
        source = reading.read(folder, _settings(classes, rename, no_fire), path.name)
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
    to: Annotated[
        Literal["coco", "yolo", "voc", "yolo-seg", "png"],
        typer.Option(case_sensitive=False, help="The format to write. The last two are masks."),
    ],
    classes: Annotated[
        str | None, typer.Option(metavar="A,B", help="By default fire, and smoke unless it costs more boxes.")
    ] = None,
) -> None:
    """Write the workspace's curated splits as COCO, YOLO, VOC or masks."""
    from curation import export

    done = export.export(Workspace.find().require_curated(), out, to, _words(classes))
    labelled = " and ".join(done.classes)
    print(f"Wrote {len(done.records):,} images to {out} as {to}, labelled for {labelled}.")
    if left_out := done.images_left_out:
        print(
            f"Left out {left_out.total():,} not boxed for {labelled} ({_of_each(left_out)}), "
            "which other tools would take for background."
        )
        if "smoke" in done.classes and classes is None:
            print("--classes fire writes the images boxed for fire alone too, and no smoke.")
    if unmasked := done.unmasked:
        print(
            f"Left out {unmasked.total():,} with a box that has no mask ({_of_each(unmasked)}): "
            "only generated boxes have one, unless review moved them."
        )
    for label, count in done.boxes_left_out.items():
        print(f"Left out {count:,} {label} boxes. --classes fire,smoke writes the images boxed for both.")


def _of_each(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} of {source}" for source, count in sorted(counts.items()))


@stages.command("ingest")
def ingest_stage(name: str) -> None:
    """Turn one source into a dataset."""
    from curation.sources.ingest import ingest

    workspace = Workspace.find()
    if name not in workspace.settings.sources:
        raise UserError(f"params.yaml has no source named {name}")
    describe(
        ingest(workspace.sources / name, workspace.ingested / name, name, workspace.settings.sources[name])
    )


@stages.command("curate")
def curate_stage() -> None:
    """Merge synthetic and real images, group duplicates, split and balance."""
    from curation.card import write_card
    from curation.curate import curate
    from curation.review import decisions

    workspace = Workspace.find()
    ingested = [workspace.ingested / name for name in sorted(workspace.settings.sources)]
    settings, decided = workspace.settings.curate, decisions.read(workspace.decisions)
    records, info = curate(
        workspace.synthetic, ingested, workspace.curated, workspace.splits, settings, decided
    )
    for line in info["review"]:
        print(line)
    for name, count in info.get("untraced", {}).items():
        print(
            f"{count:,} images of {name} do not record what their photographs look like, so a resized "
            "copy in a test source can be missed. To be sure, `generate` them again and add that folder."
        )
    write_card(workspace.dataset_card, records, info)
    counts = (
        f"{sum(record.split == split for record in records):,} {split}" for split in ("train", "val", "test")
    )
    print(f"Curated {', '.join(counts)}; dropped {len(info['dropped']):,}. See {RELATIVE.dataset_card}.")


@stages.command("augment")
def augment_stage() -> None:
    """Store augmented copies of the training images, if params.yaml asks for any."""
    from curation.augmentation.copies import store_copies

    workspace = Workspace.find()
    copies = store_copies(workspace.curated, workspace.augmented, workspace.settings.augment)
    print(f"Stored {len(copies):,} augmented copies." if copies else "Images are augmented while training.")


def _words(text: str | None) -> list[str] | None:
    return None if text is None else [word.strip().lower() for word in text.replace(";", ",").split(",")]


def _given(classes: str | None, rename: list[str] | None, **others: Any) -> dict[str, Any]:
    """The source's settings that the user named."""
    pairs = [pair.rpartition("=") for each in rename or () for pair in each.split(",")]
    if not all(own for own, _, _ in pairs):
        raise UserError("Write --rename as NAME=MEANING, such as --rename blaze=fire")
    meanings = {own.strip(): meant.strip().lower() for own, _, meant in pairs}
    values = {"classes": _words(classes), "rename": meanings, **others}
    return {key: value for key, value in values.items() if value is not None}


def _settings(classes: str | None, rename: list[str] | None, no_fire: bool) -> SourceSettings:
    return validated(SourceSettings, **_given(classes, rename, no_fire=no_fire))
