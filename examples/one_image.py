"""One image as arrays, with its flames cut out by their masks."""

from PIL import Image

import stokehold

with stokehold.Generator(seed=5, size=160) as generator:
    sample = generator.draw(0)

for label, box, mask in zip(sample.labels, sample.boxes, sample.masks, strict=True):
    print(label, box.round().tolist(), mask.sum(), "pixels")
Image.fromarray(sample.image * sample.masks.any(axis=0)[..., None]).save("cut-out.png")
