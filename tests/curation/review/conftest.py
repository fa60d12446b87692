import socket

import numpy as np
import pytest
from PIL import Image

from curation.dataset import Box, Record
from curation.review.catalogue import Catalogue


@pytest.fixture
def catalogue(tmp_path):
    """Three images with a fire box, one with none, and one that shows a fire but has no box."""
    fire = {"boxes": (Box("fire", (40, 20, 100.333, 90), {"kind": "pool"}),), "labelled": ("fire",)}
    labels = {
        "a": fire,
        "b": fire,
        "c": fire,
        "clear": {"labelled": ("fire",)},
        "bare": {"present": ("fire",)},
    }
    records = []
    for number, (name, known) in enumerate(labels.items()):
        path = tmp_path / f"{name}.jpg"
        Image.fromarray(np.full((120, 160, 3), 50 * number, np.uint8)).save(path)
        records.append(Record(name, path, 160, 120, "web", name, **known))
    return Catalogue(records, {("web", "broken.jpg"): ["not an image"]}, {"web": tmp_path})


@pytest.fixture
def file(tmp_path):
    return tmp_path / "review/decisions.jsonl"


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as server:
            return server.getsockname()[1]

    return find
