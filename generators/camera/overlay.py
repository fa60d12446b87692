"""The time and the camera's name, which a recorder writes over the picture."""

from datetime import datetime, timedelta

import cv2
import numpy as np

from generators.sampling import log_uniform

_PLACES = ("ENGINE ROOM", "E/R AFT", "E/R FWD", "LOWER FLAT", "Camera", "CAM", "CH", "IPC")
_CLOCKS = ("%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m-%d-%Y %a %H:%M:%S", "%H:%M:%S", "%M:%S")


def stamp(image: np.ndarray, seed: int, time_s: float) -> None:
    rng, (height, width) = np.random.default_rng(seed), image.shape[:2]
    moment = datetime(2015, 1, 1) + timedelta(seconds=rng.uniform(0, 3.5e8) + time_s)
    font, size = (
        int(rng.choice([cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX])),
        width / 640 * log_uniform(rng, 0.45, 2.0),
    )
    ink = ((255, 255, 255), (235, 235, 235), (255, 255, 255), (255, 220, 40), (255, 130, 20))[rng.integers(5)]
    texts = [moment.strftime(rng.choice(_CLOCKS)), f"{rng.choice(_PLACES)} {rng.integers(1, 17):02d}"]
    top = rng.random() < 0.6
    for text, at_top in list(zip(texts, (top, not top), strict=True))[: rng.integers(1, 3)]:
        (text_width, text_height), _ = cv2.getTextSize(text, font, size, 1)
        margin = width // 45
        corner = (
            margin if rng.random() < 0.5 else width - margin - text_width,
            margin + text_height if at_top else height - margin,
        )
        weight = max(1, round(size * rng.uniform(1.5, 4.5)))
        if rng.random() < 0.6:
            cv2.putText(image, text, corner, font, size, (20, 20, 20), weight + 1, cv2.LINE_AA)
        cv2.putText(image, text, corner, font, size, ink, weight, cv2.LINE_AA)


def covered(shape: tuple[int, ...], seed: int | None, time_s: float) -> np.ndarray:
    """The pixels that the text hides. With no seed there is no text."""
    page = np.zeros(shape, np.uint8)
    if seed is not None:
        stamp(page, seed, time_s)
    return page > 0
