"""From light to pixels as a surveillance camera does it: exposure, glare, clipping, noise and text."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from blender_scenes.scene import Range
from generators.camera import overlay
from generators.sampling import log_uniform
from generators.scenery.plates import GREY, LUMINANCE
from generators.settings import CameraSettings

_MOST_GAIN = 5.0
_MOST_LAG, _DIMMEST = 20.0, 0.03  # limits on the light that a slow camera is still set for
_LEVELS = 4096
_HEADROOM = 4.0  # light beyond this many whites is clipped before the tone curve


@dataclass(frozen=True)
class Sensor:
    """The settings of one camera that decide what can be seen, and so what is labelled.

    `crosstalk` is how much of the red light the other channels pick up, which turns a bright flame white.
    `metering` is the brightness at which the meter stops caring: high values protect highlights.
    `adaptation` is how fully the exposure follows a fire's light; what it leaves burns the picture out.
    """

    target: float
    metering: float
    balance: tuple[float, float, float]
    crosstalk: tuple[float, float]
    saturation: float
    gamma: float
    knee: float
    black: float
    bloom: float
    vignette: float
    adaptation: float

    def exposure(self, image: np.ndarray, lamplight: float) -> float:
        """`lamplight` is the room's mean luminance without its fires."""
        metered = float(np.minimum(image[::4, ::4] @ LUMINANCE, self.metering).mean())
        before = min(metered, max(lamplight, metered / _MOST_LAG, _DIMMEST))
        metered = metered**self.adaptation * before ** (1 - self.adaptation)
        # Like real cameras, it makes up for only part of the dark.
        return min(_MOST_GAIN, self.target / GREY * (GREY / max(metered, 1e-4)) ** 0.75)


@dataclass(frozen=True)
class Faults:
    """What spoils a picture without changing what is in it."""

    noise: float
    blur_px: float
    sharpen: float
    quality: int
    monochrome: bool
    text_seed: int | None


@dataclass(frozen=True)
class SensorRanges:
    """Light is linear, with white at 1."""

    target_luminance: Range = (0.08, 0.34)  # log
    metering_luminance: Range = (0.7, 10)  # log
    log_balance_sd: float = 0.1  # of red and of blue, beside green
    green_crosstalk: Range = (0.002, 0.05)  # log
    blue_crosstalk: Range = (0.005, 0.1)  # log
    infrared_green_crosstalk: Range = (0.03, 0.2)  # a weak infrared filter turns fire pink and white
    infrared_blue_per_green: Range = (1.3, 2.4)
    saturation: Range = (0.65, 1.2)
    gamma: Range = (1.5, 2.35)
    knee: Range = (0.55, 1.0)
    black_level: Range = (-0.04, 0.07)
    bloom: Range = (0.015, 0.2)  # log
    vignette: Range = (0, 0.45)
    adaptation: Range = (0.3, 1.5)  # above 1 counts as 1


@dataclass(frozen=True)
class FaultRanges:
    """Noise and blur are multiplied by their settings."""

    noise: Range = (0.35, 2.0)  # log
    blur_px: Range = (0.3, 1.8)  # log; a Gaussian's sigma at a width of 640
    sharpen: Range = (0, 0.8)
    highest_quality: int = 95  # of JPEG; the lowest is a setting


def draw_sensor(settings: CameraSettings, ranges: SensorRanges, rng: np.random.Generator) -> Sensor:
    red, blue = np.exp(rng.normal(0, ranges.log_balance_sd, 2))
    green_leak, blue_leak = (
        log_uniform(rng, *ranges.green_crosstalk),
        log_uniform(rng, *ranges.blue_crosstalk),
    )
    if rng.random() < settings.infrared_leak:
        green_leak = rng.uniform(*ranges.infrared_green_crosstalk)
        blue_leak = ranges.blue_crosstalk[1] + green_leak * rng.uniform(*ranges.infrared_blue_per_green)
    return Sensor(
        target=log_uniform(rng, *ranges.target_luminance),
        metering=log_uniform(rng, *ranges.metering_luminance),
        balance=(red, 1.0, blue),
        crosstalk=(green_leak, blue_leak),
        saturation=rng.uniform(*ranges.saturation),
        gamma=rng.uniform(*ranges.gamma),
        knee=rng.uniform(*ranges.knee),
        black=rng.uniform(*ranges.black_level),
        bloom=settings.glare * log_uniform(rng, *ranges.bloom),
        vignette=settings.vignetting * rng.uniform(*ranges.vignette),
        adaptation=min(1.0, rng.uniform(*ranges.adaptation)),
    )


def draw_faults(
    settings: CameraSettings, dark: bool, ranges: FaultRanges, rng: np.random.Generator
) -> Faults:
    night, stamped, quality, text_seed = rng.random(), rng.random(), rng.random(), int(rng.integers(2**31))
    return Faults(
        noise=settings.noise * log_uniform(rng, *ranges.noise),
        blur_px=settings.blur * log_uniform(rng, *ranges.blur_px),
        sharpen=rng.uniform(*ranges.sharpen),
        quality=round(settings.lowest_quality + quality * (ranges.highest_quality - settings.lowest_quality)),
        monochrome=dark and night < settings.monochrome,
        text_seed=text_seed if stamped < settings.time_stamps else None,
    )


def develop(
    light: np.ndarray,
    sensor: Sensor,
    faults: Faults,
    gain: float,
    rng: np.random.Generator,
    time_s: float = 0.0,
) -> np.ndarray:
    """Linear light as RGB uint8."""
    scale = light.shape[1] / 640
    mixing = np.diag(np.multiply(sensor.balance, np.subtract(1, (0, *sensor.crosstalk)))) * gain
    mixing[1:, 0] = np.array(sensor.crosstalk) * gain
    if faults.monochrome:
        mixing = np.full((3, 3), (0.45, 0.4, 0.15)) * gain
    light = _glare(cv2.transform(light, mixing), sensor.bloom)
    light *= 1 - sensor.vignette * _radius_squared(*light.shape[:2])
    if faults.blur_px:
        light = cv2.GaussianBlur(light, (0, 0), faults.blur_px * scale**0.75)
    roots = cv2.sqrt(np.clip(light, 0, _HEADROOM))
    shown = _tone_curve(sensor)[(roots * ((_LEVELS - 1) / _HEADROOM**0.5)).astype(np.uint16)]
    shown = cv2.transform(shown, sensor.saturation * np.eye(3) + (1 - sensor.saturation) * LUMINANCE)
    shown += _noise(shown.shape[:2], faults, rng) * float(
        faults.noise * 1.5 * (scale * max(1.0, gain)) ** 0.5
    )
    shown = cv2.addWeighted(
        shown, 1 + faults.sharpen, cv2.GaussianBlur(shown, (5, 5), 1.2), -faults.sharpen, 0, dtype=cv2.CV_8U
    )
    if faults.text_seed is not None:
        overlay.stamp(shown, faults.text_seed, time_s)
    return shown


def _glare(light: np.ndarray, amount: float) -> np.ndarray:
    """Scatter some of the light over ever wider circles, as a dirty dome does."""
    pyramid = [light]
    while min(pyramid[-1].shape[:2]) > 12:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    halo = pyramid[-1]
    for level in pyramid[-2:0:-1]:
        halo = cv2.addWeighted(cv2.pyrUp(halo, dstsize=level.shape[1::-1]), 0.7, level, 0.3, 0)
    return cv2.addWeighted(light, 1 - amount, cv2.resize(halo, light.shape[1::-1]), amount, 0)


def _tone_curve(sensor: Sensor) -> np.ndarray:
    """Indexed by the square root of the light. Channels clip one by one, so flames go red, yellow, white."""
    light = np.linspace(0, _HEADROOM**0.5, _LEVELS) ** 2
    room = 1 - sensor.knee + 1e-3
    rolled = np.minimum(light, sensor.knee) + room * np.tanh(np.maximum(light - sensor.knee, 0) / (2 * room))
    return (255 * (sensor.black + (1 - sensor.black) * rolled ** (1 / sensor.gamma))).astype(np.float32)


def _noise(shape: tuple[int, ...], faults: Faults, rng: np.random.Generator) -> np.ndarray:
    """Fine grain in brightness and coarse blotches in colour, of about unit variance."""
    grain = (rng.random(shape, np.float32) - 0.5) * 12**0.5
    noise: np.ndarray = cv2.merge([grain] * 3)
    if not faults.monochrome:
        noise += cv2.resize(
            0.7 * rng.standard_normal((shape[0] // 4, shape[1] // 4, 3), np.float32), shape[::-1]
        )
    return noise


@lru_cache(maxsize=4)
def _radius_squared(height: int, width: int) -> np.ndarray:
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    return cv2.merge([((x * x + y * y) / 2).astype(np.float32)] * 3)
