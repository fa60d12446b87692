"""Pictures as data URLs, and which images of a dataset to show."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from io import BytesIO
from itertools import islice, zip_longest
from pathlib import Path

from PIL import Image

from curation.dataset import Record
from curation.media.large_images import read_bounded
from curation.splits.balance import originals

SIDE_PX = 384
QUALITY = 80


def thumbnail(path: Path) -> str:
    image = Image.fromarray(read_bounded(path))
    image.thumbnail((SIDE_PX, SIDE_PX))
    jpeg = BytesIO()
    image.save(jpeg, "JPEG", quality=QUALITY)
    return f"data:image/jpeg;base64,{b64encode(jpeg.getvalue()).decode()}"


def samples(records: Sequence[Record], count: int) -> list[Record]:
    """Images from as many groups as there are, a quarter of them without fire when both kinds exist."""
    records = originals(records)
    fire = _across_groups([record for record in records if record.shows("fire")], count)
    other = _across_groups([record for record in records if not record.shows("fire")], count)
    fire = fire[: count - min(len(other), count // 4)]
    return fire + other[: count - len(fire)]


def _across_groups(records: Sequence[Record], count: int) -> list[Record]:
    groups = defaultdict(list)
    for record in sorted(records, key=lambda record: record.id):
        groups[record.group].append(record)
    return list(
        islice((record for turn in zip_longest(*groups.values()) for record in turn if record), count)
    )
