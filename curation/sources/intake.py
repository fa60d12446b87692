"""Bringing a source into a workspace."""

import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from curation.dataset import SYNTHETIC
from curation.formats.parsing.label_file import LabelFile
from curation.media.archive import as_folder
from curation.media.file_types import FileType
from curation.media.listing import Listing, Name
from curation.media.pairing import Media
from curation.sources.unread import named_media
from stokehold_core.atomic import new_folder
from stokehold_core.errors import UserError

KAGGLE = "kaggle:"
_STAND_IN = b"\0Stokehold could not read this file, and did not copy it.\n"
_ACTED_ON = re.compile(r"\.(git|dvc|hg)\w*|\.DS_Store|dvc\.(yaml|lock)|.*\.dvc")


def default_name(origin: str) -> str:
    """A name for params.yaml and DVC's stages, from the folder's, the zip's or the Kaggle dataset's."""
    own = origin.rpartition("/")[2] if origin.startswith(KAGGLE) else Path(os.path.abspath(origin)).name  # noqa: PTH100
    plain = unicodedata.normalize("NFKD", own.lower().removesuffix(".zip")).encode("ascii", "ignore").decode()
    name = (
        "-".join(re.findall("[a-z0-9]+", plain))[:50].strip("-")
        or hashlib.sha256(os.fsencode(own)).hexdigest()[:6]
    )
    return name if name[0].isalpha() and name != SYNTHETIC else f"source-{name}"


@contextmanager
def fetch(origin: str) -> Iterator[tuple[Path, dict[str, str]]]:
    """The folder of a path, a zip or `kaggle:OWNER/NAME`, and the licence and credit that its host states."""
    if not origin.startswith(KAGGLE):
        with as_folder(Path(origin).expanduser()) as folder:
            yield folder, {}
        return
    with tempfile.TemporaryDirectory(prefix="stokehold-") as temporary:
        archive, stated = _download(origin.removeprefix(KAGGLE), Path(temporary))
        with as_folder(archive) as folder:
            yield folder, stated


def copy_source(folder: Path, target: Path, replace: bool) -> None:
    """Copy the pictures and text. Hidden files, and git's and DVC's, stay behind.

    A file that may hold labels but cannot be read gets a stand-in, which keeps the same images in doubt.
    """
    listing = Listing(folder)
    media = Media(listing.images, listing.videos)
    binary: dict[FileType, list[Name]] = {"data": listing.data, "other": listing.others}
    unread = [
        x for kind in binary for x in binary[kind] if named_media(LabelFile(folder, x), kind, listing, media)
    ]
    legible = listing.images + listing.videos + listing.masks + listing.texts
    copied = {name for name in legible if (folder / name).is_file() and os.access(folder / name, os.R_OK)}
    with new_folder(target, replace) as draft:
        for name in sorted(copied.union(listing.texts, unread)):
            if not _ACTED_ON.fullmatch(name.name):
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                if name in copied:
                    shutil.copyfile(folder / name, draft / name)
                else:
                    (draft / name).write_bytes(_STAND_IN)


def require_utf8_names(folder: Path) -> None:
    """DVC records names as UTF-8 text, and cannot track any other."""
    names = (os.fsencode(path.relative_to(folder)) for path in folder.rglob("*"))
    if wrong := sorted(name for name in names if name.decode(errors="ignore").encode() != name):
        raise UserError(
            f"The name {wrong[0].decode(errors='backslashreplace')} is not UTF-8, which DVC needs"
            f"{f' (nor are {len(wrong) - 1:,} more)' * (len(wrong) > 1)}: rename it, as `convmv` can"
        )


def _download(reference: str, folder: Path) -> tuple[Path, dict[str, str]]:
    if not (parts := re.fullmatch(r"([\w-]+)/([\w-]+)", reference, re.ASCII)):
        raise UserError(f"Write a Kaggle dataset as kaggle:OWNER/NAME, not {KAGGLE}{reference}")
    # Importing the client signs in with the user's own credentials, and prints advice if there are none.
    with redirect_stdout(sys.stderr):
        import kaggle
        import requests

        try:
            metadata = json.loads(Path(kaggle.api.dataset_metadata(reference, str(folder))).read_bytes())
            kaggle.api.dataset_download_files(
                reference, str(folder), force=True, quiet=not sys.stderr.isatty()
            )
        except requests.HTTPError as error:
            raise UserError(
                f"Kaggle answered {error.response.status_code} for {reference}: check the name, and "
                "sign in with `kaggle auth login` or set KAGGLE_API_TOKEN"
            ) from None
        except Exception as error:  # the client raises plain Exception for what the server refuses
            raise UserError(f"Cannot download {reference} from Kaggle: {error}") from None
    licence = ", ".join(each["name"] for each in metadata.get("info", metadata).get("licenses", ()))
    stated = {"licence": licence, "credit": f"https://www.kaggle.com/datasets/{reference}"}
    return folder / f"{parts[2]}.zip", stated
