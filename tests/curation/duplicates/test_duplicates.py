"""Copies share a group, and different pictures do not."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from curation.duplicates.search import components
from curation.duplicates.thumbnail import thumbnail

SIZE = (240, 160)


def recompressed(image):
    image.save(buffer := io.BytesIO(), "JPEG", quality=15)
    return Image.open(buffer)


def noisy(image):
    noise = np.random.default_rng(0).normal(0, 25, (image.height, image.width, 1))
    return Image.fromarray(np.clip(np.asarray(image) + noise, 0, 255).astype(np.uint8))


def next_frame(image):
    moved = image.rotate(0, translate=(3, 1))
    moved.paste("white", (100, 70, 125, 110))
    return moved


CHANGES = {
    "resized": lambda image: image.resize((90, 90)),
    "recompressed": recompressed,
    "grey": ImageOps.grayscale,
    "noisy": noisy,
    "cropped": lambda image: image.crop((12, 0, 235, 150)),
    "barred": lambda image: ImageOps.pad(image, (240, 240)),
    "next frame": next_frame,
    **{turn.name: lambda image, turn=turn: image.transpose(turn) for turn in Image.Transpose},
}


def groups(images):
    return components(np.array([thumbnail(image) for image in images]), range(len(images))).tolist()


@pytest.mark.parametrize("change", CHANGES)
def test_each_copy_joins_its_original_and_no_other(picture, change):
    originals = [picture(seed, SIZE) for seed in range(20)]
    found = groups(originals + [CHANGES[change](image) for image in originals])
    assert len(set(found[:20])) == 20
    assert found[20:] == found[:20]


def test_copies_are_found_across_blocks_of_the_search(picture):
    images = [picture(seed) for seed in range(300)]
    found = groups(images + [ImageOps.mirror(image) for image in images])
    assert (len(set(found)), found[300:]) == (300, found[:300])


def drawn_on(shape, *places, **style):
    def draw(image):
        image = image.copy()
        for place in places:
            getattr(ImageDraw.Draw(image), shape)(place, **style)
        return image

    return draw


FURNITURE = {
    "black corners": lambda image: image.rotate(12),
    "large white corners": lambda image: image.rotate(40, fillcolor="white"),
    "fisheye": drawn_on("ellipse", (-70, -100, 310, 260), outline="black", width=90),
    "border": drawn_on("rectangle", (0, 0, 239, 159), outline="yellow", width=14),
    "caption": drawn_on("text", (5, 0), (40, 130), text="CAM 3 12:00", font_size=28, stroke_width=1),
}


@pytest.mark.parametrize("furniture", FURNITURE)
def test_what_dim_pictures_share_makes_no_duplicates_and_hides_none(picture, furniture):
    dim = (ImageEnhance.Contrast(picture(seed, SIZE)).enhance(0.1) for seed in range(30))
    originals = list(map(FURNITURE[furniture], dim))
    found = groups(originals + [ImageOps.mirror(image.resize((150, 100))) for image in originals])
    assert (len(set(found)), found[30:]) == (30, found[:30])


def test_shared_bars_and_blank_images_make_no_chain(picture):
    barred = [ImageOps.pad(picture(seed, (240, 100)), (240, 240)) for seed in range(30)]
    assert len(set(groups([*barred, Image.new("L", SIZE, 0), Image.new("L", SIZE, 128)]))) == 32
