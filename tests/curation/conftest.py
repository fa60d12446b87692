"""Small sources, drawn by code."""

import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from curation.settings import SourceSettings
from curation.sources import reading


def draw(seed, size=(96, 64)):
    """A picture with structure at every scale, as a photograph has; no two seeds' are related."""
    rng = np.random.default_rng(seed)
    octaves = (
        cv2.resize(rng.normal(size=(n, n, 1)), size, interpolation=cv2.INTER_CUBIC) for n in (3, 6, 12, 24)
    )
    grey = 128 + 22 * sum(octaves)
    return Image.fromarray(np.clip(grey[..., None] * (1.1, 1, 0.8), 20, 235).astype(np.uint8))


class Folder:
    """Writes files by name: an int is that seed's picture, and a dict is JSON."""

    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            content = draw(content) if isinstance(content, int) else content
            content = json.dumps(content) if isinstance(content, dict) else content
            if isinstance(content, Image.Image):
                content.save(path, "PNG" if path.suffix == ".png" else "JPEG", quality=90)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.root

    def read(self, files=None, **settings):
        """The source, and its records by file name. Whatever is read, the counts in and out must add up."""
        source = reading.read(self.write(files or {}), SourceSettings(**settings))
        kinds = [problem.kind for problem in source.problems]
        assert source.images_found == len(source.records) + kinds.count("image")
        assert source.boxes_found == sum(len(record.boxes) for record in source.records) + kinds.count("box")
        return source, {record.attributes["file"]: record for record in source.records}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "source")


@pytest.fixture(scope="session")
def folder_at():
    return Folder


@pytest.fixture(scope="session")
def picture():
    return draw


@pytest.fixture(scope="session")
def voc_xml():
    def xml(*boxes, size=(96, 64), filename="other.jpg"):
        objects = "".join(
            f"<object><name>{name}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
            f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
            for name, x1, y1, x2, y2 in boxes
        )
        sides = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
        return f"<annotation><filename>{filename}</filename>{sides}\n{objects}</annotation>"

    return xml


@pytest.fixture(scope="session")
def public_data():
    if "STOKEHOLD_DATA" not in os.environ:
        pytest.skip("STOKEHOLD_DATA does not name the folder of public datasets")
    return Path(os.environ["STOKEHOLD_DATA"])
