"""Sources that come as a zip."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from curation.media.listing import MAX_FILES
from stokehold_core.errors import UserError

MAX_BYTES = 200 << 30
# Labels shrink perhaps thirtyfold and pictures hardly at all. Small archives may shrink as they like.
MAX_RATIO = 100
ANY_RATIO_BYTES = 256 << 20
_UTF8_FLAG = 0x800


@contextmanager
def as_folder(path: Path) -> Iterator[Path]:
    """The folder itself, or a temporary one that holds the zip's files."""
    if path.is_dir():
        yield path
        return
    if not path.exists():
        raise UserError(f"{path} does not exist")
    if not path.is_file() or not zipfile.is_zipfile(path):
        raise UserError(
            f"{path} is not a folder or a whole zip: give the folder that holds the images and labels"
        )
    with tempfile.TemporaryDirectory(prefix="stokehold-") as temporary:
        try:
            _extract(path, Path(temporary))
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
            raise UserError(f"Cannot unpack {path}: {error}") from None
        # Zipping a folder wraps its files in that folder.
        top = [each for each in Path(temporary).iterdir() if each.name != "__MACOSX" and each.name[0] != "."]
        yield top[0] if len(top) == 1 and top[0].is_dir() else Path(temporary)


def _extract(path: Path, folder: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        # zipfile stops at each member's stated size, so the stated sizes bound what is written.
        total = sum(member.file_size for member in members)
        if len(members) > MAX_FILES or total > MAX_BYTES:
            raise UserError(
                f"{path} holds more than the limit of {MAX_FILES:,} files or {MAX_BYTES >> 30} GB"
            )
        if total > max(ANY_RATIO_BYTES, MAX_RATIO * path.stat().st_size):
            raise UserError(
                f"{path} would grow more than the limit of {MAX_RATIO} times, to {total >> 20:,} MB"
            )
        if total > shutil.disk_usage(folder).free:
            raise UserError(f"No room to unpack {path} ({total >> 20:,} MB): set TMPDIR to a larger disk")
        for member, name in [(member, _name(member, path)) for member in members]:
            if not member.filename.endswith(("/", "\\")):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as packed, (folder / name).open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)


def _name(member: zipfile.ZipInfo, path: Path) -> PurePosixPath:
    text = member.filename
    if not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):  # macOS writes UTF-8 names without saying so
            text = text.encode("cp437").decode()
        # The standard says code page 437. Names in Asian encodings come out of that as lines and blocks.
        if any("\u2500" <= letter <= "\u25a0" for letter in text):
            raise UserError(
                f"{path} is refused: the name of its entry {text!r} is not UTF-8. "
                "Unpack it with a tool that knows its encoding, and give the folder"
            )
    name = PureWindowsPath(text)
    if name.anchor or ".." in name.parts:
        raise UserError(f"{path} is refused: its entry {text!r} would land outside the folder")
    return PurePosixPath(*name.parts)
