"""A small dataset of spray and pool fires, as a camera of your own would see them."""

from collections import Counter

import stokehold

records = stokehold.generate(
    "spray-fires",
    count=24,
    size=(320, 180),
    kinds={"spray": 3, "pool": 1},
    settings={"render.mount_height_m": 2.2, "compose.camera.mirrored": 0},
)
kinds = Counter(box.attributes["kind"] for record in records for box in record.boxes if box.label == "fire")
print(f"{len(records)} images with {dict(kinds)}: look at spray-fires/preview.jpg")
