"""What a file is, by its content. Its name counts only where the content is past recognising."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal

from curation.media.frames import opened_video
from curation.media.images import IMAGE_SUFFIXES, UnreadableImage, opened, starts_like_image

FileType = Literal["image", "video", "text", "data", "other"]

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".flv", ".mts"}
    | {".ts", ".h264", ".h265", ".264", ".265", ".hevc", ".asf", ".dav", ".mjpeg", ".mjpg"}  # recorders'
)
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
TEXT_SUFFIXES = frozenset(
    {".txt", ".xml", ".json", ".csv", ".tsv", ".yaml", ".yml", ".names", ".labels", ".md"}
)
# Archives, spreadsheets, arrays and databases, in which labels may hide.
DATA_SUFFIXES = frozenset(
    {
        ".zip",
        ".rar",
        ".7z",
        ".tar",
        ".gz",
        ".tgz",
        ".bz2",
        ".xz",
        ".xls",
        ".xlsx",
        ".xlsm",
        ".ods",
        ".numbers",
    }
    | {".mat", ".npy", ".npz", ".pkl", ".pickle", ".h5", ".hdf5", ".parquet", ".arrow", ".feather"}
    | {".tfrecord", ".tfrecords", ".record", ".rec", ".db", ".sqlite", ".sqlite3", ".mdb"}
)
_HEAD_BYTES = 1024


def file_type(path: Path) -> FileType:
    """A damaged image or clip keeps the type that its name claims, so that it is reported as one."""
    suffix = path.suffix.lower()
    if suffix in TEXT_SUFFIXES:
        return "text"
    if suffix in DATA_SUFFIXES:
        return "data"
    claimed: FileType = (
        "image" if suffix in IMAGE_SUFFIXES else "video" if suffix in VIDEO_SUFFIXES else "other"
    )
    if not path.is_file():
        return claimed
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return claimed
    if claimed == "image" and starts_like_image(head):
        return claimed
    with suppress(UnreadableImage), opened(path) as image:
        # Motion JPEG is one JPEG after another.
        return "video" if image.format == "JPEG" and _moves(path, jpeg=True) else "image"
    if _moves(path):
        return "video"
    return "text" if claimed == "other" and b"\0" not in head else claimed


def _moves(path: Path, jpeg: bool = False) -> bool:
    """Whether FFmpeg finds more than one picture in it. A song's cover is only one."""
    with suppress(UnreadableImage), opened_video(path) as container:
        # FFmpeg takes any file with JPEGs inside it, such as a PDF, for Motion JPEG.
        if container.streams.video and (jpeg or container.format.name != "mjpeg"):
            packets = (packet for packet in container.demux(video=0) if packet.size)
            return len(list(islice(packets, 2))) == 2
    return False
