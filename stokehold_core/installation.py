"""Where the running code is installed."""

from pathlib import Path

PACKAGES = (
    "blender_scenes",
    "curation",
    "generators",
    "stokehold",
    "stokehold_core",
    "surveillance",
    "training",
)
FOLDER = Path(__file__).resolve().parents[1]


def stamps() -> list[tuple[str, int, int]]:
    """Each source file's path, time and size, by which Python too knows whether it has been edited."""
    files = sorted(path for package in PACKAGES for path in (FOLDER / package).rglob("*.py"))
    return [(str(path), (stat := path.stat()).st_mtime_ns, stat.st_size) for path in files]
