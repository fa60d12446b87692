"""Images, folders and archives as they really come."""

import io
import os
import struct
import zipfile
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from curation import dataset
from curation.media import archive
from curation.media.images import read_image
from curation.settings import SourceSettings
from curation.sources.backgrounds import read_photographs
from curation.sources.ingest import ingest
from stokehold_core.errors import UserError


def encoded(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def ingested(folder, **settings):
    ingest(folder, folder.parent / "out", "source", SourceSettings(**settings))
    return dataset.load(folder.parent / "out")


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("RGB", "PNG"),
        ("L", "JPEG"),
        ("P", "GIF"),
        ("RGBA", "PNG"),
        ("LA", "PNG"),
        ("CMYK", "JPEG"),
        ("I;16", "PNG"),
        ("I;16", "TIFF"),
        ("RGB", "WEBP"),
    ],
)
@pytest.mark.parametrize("name", ["a.JPG", "a"])
def test_any_mode_under_any_extension_is_stored_as_it_looks(folder, picture, mode, kind, name):
    grey = np.asarray(picture(1).convert("L"))
    image = (
        Image.fromarray(grey.astype(np.uint16) * 257)
        if mode == "I;16"
        else Image.fromarray(grey).convert(mode)
    )
    [record] = ingested(folder.write({name: encoded(image, kind, quality=95)}))
    with Image.open(record.path) as stored:
        assert stored.mode in ("RGB", "L")
        assert stored.format == Image.registered_extensions()[record.path.suffix]
    assert np.abs(read_image(record.path).astype(int) - grey[..., None]).mean() < 3


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_sensors_few_bits_fill_the_range(folder, picture, bits, suffix, mode):
    shown = np.asarray(picture(1).convert(mode))
    deep = np.rint(shown / 255 * (2**bits - 1)).astype(np.uint16)
    folder.write(
        {f"a{suffix}": cv2.imencode(suffix, deep[..., ::-1] if mode == "RGB" else deep)[1].tobytes()}
    )
    [record] = ingested(folder.root)
    assert np.array_equal(Image.open(record.path).convert(mode), shown)


@pytest.mark.parametrize("name", ["alpha.png", "a.ppm", "floats.tif"])
def test_other_deep_images_fill_the_range(folder, picture, name):
    shown = np.asarray(picture(1).convert("L").convert("RGB"))
    deep = np.rint(shown / 255 * 4095).astype(np.uint16)
    opaque = np.dstack([deep, np.full_like(deep[..., 0], 65535)])
    pixels = {"alpha.png": opaque, "a.ppm": deep, "floats.tif": shown[..., 0].astype(np.float32)}[name]
    root = folder.write({name: cv2.imencode(name[-4:], pixels)[1].tobytes()})
    assert np.array_equal(read_image(root / name), shown)


def test_heic_is_read_upright(folder, picture):
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    pillow_heif.from_pillow(picture(1)).save(buffer, quality=95, exif=exif.tobytes())
    [record] = ingested(folder.write({"IMG_1.HEIC": buffer.getvalue()}))
    assert np.abs(read_image(record.path).astype(int) - np.rot90(picture(1), -1)).mean() < 3


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("drawn_upright", [True, False])
def test_boxes_stay_on_the_flame_of_an_exif_rotated_image(folder, voc_xml, orientation, drawn_upright):
    image = Image.new("RGB", (96, 64))
    image.paste("white", (8, 16, 40, 24))
    exif = image.getexif()
    exif[0x0112] = orientation
    seen = ImageOps.exif_transpose(image) if drawn_upright else image
    files = {
        "a.jpg": encoded(image, "JPEG", exif=exif),
        "a.xml": voc_xml(("fire", *seen.getbbox()), size=seen.size),
    }
    [record] = ingested(folder.write(files))
    with Image.open(record.path) as stored:
        assert stored.size == (record.width, record.height) == (64, 96)
        assert record.boxes[0].xyxy == stored.convert("L").point(lambda value: value > 128).getbbox()


def test_unusable_images_are_set_aside_by_name_with_their_boxes(folder, picture):
    png = encoded(picture(1), "PNG")
    header = b"IHDR" + struct.pack(">II", 12_000, 12_000) + png[24:29]
    bomb = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    files = {"bomb.png": bomb, "cut.jpg": encoded(picture(2), "JPEG")[:900], "empty.jpg": b"", "good.jpg": 3}
    folder.write(
        files | {"cut.txt": "0 .5 .5 .2 .2", "good.txt": "", "._good.jpg": b"x", "__MACOSX/a.jpg": b"x"}
    )
    (folder.root / "gone.jpg").symlink_to("nowhere")
    os.mkfifo(folder.root / "pipe.jpg")
    source, records = folder.read(classes=["fire"])
    reasons = {problem.file: problem.reason for problem in source.problems}
    assert list(records) == ["good.jpg"]
    assert list(reasons) == ["bomb.png", "cut.jpg", "cut.txt", "empty.jpg", "gone.jpg", "pipe.jpg"]
    assert "120 million pixels" in reasons["bomb.png"]


def test_linked_folders_are_followed_and_loops_are_not(folder, folder_at, tmp_path):
    elsewhere = folder_at(tmp_path / "elsewhere").write({"b.jpg": 2})
    folder.write({"a.jpg": 1})
    for name, target in {"linked": elsewhere, "loop": folder.root, "up": "..", "self": "self"}.items():
        (folder.root / name).symlink_to(target)
    assert list(folder.read()[1]) == ["a.jpg", "linked/b.jpg"]


def test_a_name_in_no_encoding_survives_ingest(folder):
    [record] = ingested(folder.write({os.fsdecode(b"\xbb\xf0.jpg"): 1}))
    assert os.fsencode(record.attributes["file"]) == b"\xbb\xf0.jpg"


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in files.items():
            file.writestr(name, content)
    return path


def test_a_zip_reads_as_the_folder_that_was_zipped(tmp_path):
    path = zipped(tmp_path / "a.zip", {"set/火.txt": "1", "set\\b\\c.txt": "2", "__MACOSX/set/._a": ""})
    with archive.as_folder(path) as folder:
        assert [(folder / name).read_text() for name in ("火.txt", "b/c.txt")] == ["1", "2"]
    assert not folder.exists()


@pytest.mark.parametrize(
    "name", ["../out.txt", "a/../../out.txt", "..\\out.txt", "{tmp}/out.txt", "C:/out.txt"]
)
def test_archive_paths_that_escape_are_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    path = zipped(tmp_path / "a.zip", {name.format(tmp=tmp_path): ""})
    with pytest.raises(UserError, match="outside the folder"), archive.as_folder(path):
        pass
    assert list(tmp_path.iterdir()) == [path]


def test_a_zip_that_would_swell_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "ANY_RATIO_BYTES", 1 << 20)
    path = zipped(tmp_path / "a.zip", {"a.jpg": bytes(2 << 20)})
    with pytest.raises(UserError, match="100 times"), archive.as_folder(path):
        pass


def test_backgrounds_keep_their_masks_and_share_a_group_with_their_duplicates(folder, picture):
    mask = Image.new("L", (96, 64), 255)
    files = {
        "a.jpg": 1,
        "a.mask.png": mask,
        "b.jpg": ImageOps.mirror(picture(1)),
        "c.jpg": 2,
        "fire/d.jpg": 3,
    }
    for records in (read_photographs(folder.write(files)), ingested(folder.root, role="background")):
        a, b, c = records
        assert a.group == b.group != c.group
        assert (a.path.parent / a.attributes["mask"]).read_bytes() == (
            folder.root / "a.mask.png"
        ).read_bytes()
        assert "mask" not in b.attributes


def test_ingest_does_not_replace_a_folder_that_it_did_not_make(folder, folder_at, tmp_path):
    folder_at(tmp_path / "out").write({"thesis.txt": "mine"})
    with pytest.raises(UserError, match="not empty"):
        ingested(folder.write({"a.jpg": 1}))
    assert (tmp_path / "out/thesis.txt").read_text() == "mine"
