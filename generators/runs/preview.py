"""preview.jpg: a contact sheet of a generated dataset, with its boxes."""

import math
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from curation.dataset import Record
from curation.media.preview import PREVIEW, PREVIEW_MARK, is_preview
from stokehold_core.atomic import atomic_write
from stokehold_core.errors import UserError

TILES = 24
_COLUMNS, _TILE_PX, _CAPTION_PX, _GAP_PX = 4, 400, 18, 4
_COLOURS = {"fire": "#28e646", "smoke": "#46aaff"}


def require_ours(folder: Path) -> None:
    path = folder / PREVIEW
    if path.exists(follow_symlinks=False) and not is_preview(path):
        raise UserError(f"{path} was not made by this command, which writes a file of that name: move it")


def remove(folder: Path) -> None:
    """So that a run that is stopped leaves no picture of other images."""
    if is_preview(folder / PREVIEW):
        (folder / PREVIEW).unlink()


def write(folder: Path, records: Sequence[Record]) -> None:
    height = max(1, round(_TILE_PX * min(4 / 3, max(record.height / record.width for record in records))))
    step_x, step_y = _TILE_PX + _GAP_PX, height + _CAPTION_PX + _GAP_PX
    columns = min(_COLUMNS, len(records))
    sheet = Image.new("RGB", (columns * step_x - _GAP_PX, math.ceil(len(records) / columns) * step_y))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for number, record in enumerate(records):
        x, y = number % columns * step_x, number // columns * step_y
        tile = _tile(record, height)
        sheet.paste(tile, (x, y))
        pen.text((x + 2, y + tile.height + 1), record.path.name, "silver", font)
    require_ours(folder)
    with atomic_write(folder / PREVIEW) as path:
        sheet.save(path, quality=90, subsampling=0, comment=PREVIEW_MARK)


def _tile(record: Record, height: int) -> Image.Image:
    with Image.open(record.path) as image:
        tile = ImageOps.contain(image, (_TILE_PX, height))
    pen, font = ImageDraw.Draw(tile), ImageFont.load_default(13)
    for box in record.boxes:
        x1, y1, x2, y2 = (value * tile.width / record.width for value in box.xyxy)
        colour, text = _COLOURS[box.label], box.attributes["kind"] if box.label == "fire" else box.label
        pen.rectangle((x1, y1, x2, y2), outline=colour, width=2)
        corner = min(x1, tile.width - pen.textlength(text, font)), max(0, y1 - 16)
        pen.text(corner, text, colour, font, stroke_width=1, stroke_fill="black")
    return tile
