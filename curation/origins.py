"""Which photograph a generated image was made from, in a form that travels with the image's labels."""

import base64

from curation.dataset import Record
from curation.thumbnail import read_thumbnail

THUMBNAIL = "photograph_thumbnail"


def attributes_of(photograph: Record) -> dict[str, str]:
    """For each image made from it. The id finds its file again, and the thumbnail any resized copy."""
    pixels = read_thumbnail(photograph.path).tobytes()
    return {"photograph": photograph.id, THUMBNAIL: base64.b64encode(pixels).decode()}
