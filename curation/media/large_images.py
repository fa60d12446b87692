"""Reading an image that is only wanted small, without keeping copies of it at full size."""

import math
import threading
from pathlib import Path

import numpy as np
from PIL import Image

from curation.media.images import UnreadableImage, opened, upright_rgb
from stokehold_core.errors import UserError

# Four times the largest input of a network, so that shrinking to within it loses nothing that one could see.
MAX_PIXELS = 4096**2
_one_at_a_time = threading.Lock()


def read_bounded(path: Path) -> np.ndarray:
    """As `read_image`, but an image of more than MAX_PIXELS comes shrunk by a whole factor."""
    try:
        with opened(path) as image:
            if (factor := math.ceil(math.sqrt(image.width * image.height / MAX_PIXELS))) > 1:
                size = math.ceil(image.width / factor), math.ceil(image.height / factor)
                # Only a JPEG can be decoded small. Any other would be held whole by every thread that reads.
                with _one_at_a_time:
                    image.draft("RGB", size)
                    # To average transparent pixels, Pillow would first copy the whole image.
                    how = Image.Resampling.NEAREST if image.has_transparency_data else Image.Resampling.BOX
                    image.thumbnail(size, how, reducing_gap=None)
            return np.array(upright_rgb(image))
    except UnreadableImage as error:
        raise UserError(f"Cannot read {path}: {error}") from None
