"""What is in a test source, or was made from it, never trains: stills, clips and generated images."""

from dataclasses import replace
from pathlib import Path

import av
import pytest

from curation import dataset
from curation.curate import curate
from curation.dataset import Record
from curation.duplicates import keyframes
from curation.export import convert
from curation.settings import CurateSettings, SourceSettings
from curation.sources.backgrounds import read_photographs
from curation.sources.ingest import ingest
from curation.splits import origins

SIZE = (240, 160)
TEST = {"role": "test", "no_fire": True}


@pytest.fixture
def trained(folder_at, tmp_path):
    """The names of the files that are left outside the test sources, given {source: (files, settings)}."""

    def run(**given):
        for name, (files, settings) in given.items():
            folder = files if isinstance(files, Path) else folder_at(tmp_path / name).write(files)
            ingest(folder, tmp_path / "ingested" / name, name, SourceSettings(**settings))
        folders = sorted((tmp_path / "ingested").iterdir())
        records, _ = curate(None, folders, tmp_path / "curated", tmp_path / "splits.csv", CurateSettings())
        return {
            Path(each.attributes["file"].partition("#")[0]).stem for each in records if each.role != "test"
        }

    return run


@pytest.fixture
def generated(folder_at, picture, tmp_path):
    """A dataset as `generate --backgrounds` writes it, with an image for each photograph, and its names."""

    def make(images, traced=True):
        cams = folder_at(tmp_path / "cams").write({f"{seed}.jpg": picture(seed, SIZE) for seed in images})
        records = []
        for photograph in read_photographs(cams):
            name, seed = f"images/photo-{photograph.id}-00.jpg", int(photograph.path.stem)
            path = folder_at(tmp_path / "generated").write({name: images[seed]}) / name
            origin = origins.attributes_of(photograph) if traced else {"photograph": photograph.id}
            record = Record(str(seed), path, *SIZE, "synthetic", photograph.group, labelled=("fire",))
            records.append(replace(record, split="train", view=path.stem, attributes=origin))
        dataset.save(tmp_path / "generated", records)
        return tmp_path / "generated", {int(record.id): record.path.stem for record in records}

    return make


def test_images_made_from_a_test_photograph_go_however_unlike_it_they_are(trained, generated, picture):
    folder, names = generated({seed: picture(50 + seed, SIZE) for seed in range(3)})
    small = {f"{seed}.jpg": picture(seed, SIZE).resize((120, 80)) for seed in range(2)}
    assert trained(g=(folder, {}), bench=(small, TEST)) == {names[2]}


@pytest.mark.parametrize("to", [None, "yolo"])
def test_without_its_thumbnail_a_photograph_is_known_by_id_or_by_looks(
    trained, generated, picture, tmp_path, to
):
    zoomed = picture(1, SIZE).resize(SIZE, box=(60, 40, *SIZE))
    folder, names = generated({0: picture(50, SIZE), 1: zoomed, 2: picture(2, SIZE)}, traced=False)
    if to:
        convert(folder, folder := tmp_path / "converted", to, SourceSettings())
    bench = {"same.jpg": picture(0, SIZE), "small.jpg": picture(1, SIZE).resize((120, 80))}
    assert trained(g=(folder, {"no_fire": True}), bench=(bench, TEST)) == {names[2]}


def test_the_photographs_of_a_generated_test_source_go(trained, generated, picture):
    folder, _ = generated({0: picture(50, SIZE)})
    files = {
        "its-photograph.jpg": picture(0, SIZE).resize((120, 80)),
        "its-image.png": picture(50, SIZE),
        "other.jpg": 1,
    }
    assert trained(web=(files, {"no_fire": True}), g=(folder, {"role": "test"})) == {"other"}


def test_a_generated_image_goes_if_a_test_source_holds_a_plain_copy(trained, generated, picture):
    folder, names = generated({0: picture(50, SIZE), 1: picture(51, SIZE)})
    assert trained(g=(folder, {}), bench=({"copy.png": picture(50, SIZE)}, TEST)) == {names[1]}


def clip(path, images, size=SIZE):
    with av.open(str(path), "w") as video:
        track = video.add_stream("libx264", 5, width=size[0], height=size[1])
        for image in images:
            video.mux(track.encode(av.VideoFrame.from_image(image.resize(size))))
        video.mux(track.encode())
    return path.read_bytes()


def test_a_still_or_black_stretch_of_a_clip_costs_one_keyframe(picture, tmp_path):
    clip(tmp_path / "a.mp4", [picture(0, SIZE)] * 10 + [picture(0, SIZE).point(lambda _: 0)] * 10)
    keyframes.save(tmp_path, tmp_path)
    assert len(keyframes.load(tmp_path)) == 2


@pytest.mark.parametrize("labelled_stills", [{}, {"a.jpg": 99, "a.txt": "0 .5 .5 .2 .2"}])
def test_no_part_of_a_test_clip_trains(trained, generated, picture, tmp_path, labelled_stills):
    """Every frame is another picture, and the test source samples only frames 0, 5 and 10."""
    frames = [picture(seed, SIZE) for seed in range(15)]
    whole, path = clip(tmp_path / "a.mp4", frames), tmp_path / "a.mp4"
    files = {
        "same.mp4": whole,
        "smaller.mp4": clip(path, frames, (120, 80)),
        "later.mp4": clip(path, frames[2:]),
        "still.jpg": frames[8],
        "other.mp4": clip(path, [picture(20, SIZE)]),
    }
    folder, names = generated({4: picture(50, SIZE), 30: picture(51, SIZE)})
    assert trained(
        web=(files, {"no_fire": True}),
        rooms=({"background.jpg": frames[13]}, {"role": "background"}),
        g=(folder, {}),
        bench=({"drill.mp4": whole, **labelled_stills}, TEST | {"classes": ["fire"]}),
    ) == {"other", names[30]}
