"""What one frame says of a camera's sight: whether it shows a scene at all, and which."""

import cv2
import numpy as np
from scipy import fft

_SIZE = (256, 176)
_MARGIN_PX = 32  # above and below, where cameras write their clock and name
_TILE_PX = 16
_FINE_PX, _COARSE_PX = 1.0, 3.0
_EDGE = 2.0  # grey levels a pixel: a step of about five, which blurred noise does not reach
_FEWEST_TILES = 0.12  # a line of text has edges in about as many
_DARK, _BRIGHT, _CLIPPED, _MOSTLY = 35, 220, 245, 0.8
# The steepest hundredth of slopes over the median. Noise of any grain has Rayleigh's 2.6, and a room 4 to 50.
_LEAST_PROMINENCE = 3.2
_LEAST_VARIETY = 1.3  # between the busy parts and the calm ones: a weave or a print is alike all over
# The fine slope of an edge over its coarse one is 3 if sharp, and 1.55 if blurred by 1% of the width.
_LEAST_SHARPNESS = 1.55
# White noise of 1 has a median Laplacian of 3, and adds 0.33 (two deviations) to the steepest fine slope.
_SLOPE_PER_GRAIN = 0.11
_CELL_PX = 4


class EdgeMap:
    """The edges of an RGB frame. Lighting and infrared change their strength, but not their place."""

    def __init__(self, pixels: np.ndarray) -> None:
        grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), _SIZE, interpolation=cv2.INTER_AREA)
        self._grey = grey[_MARGIN_PX:-_MARGIN_PX].astype(np.float32)
        self.level = float(np.median(self._grey))
        gradient = _gradient(self._grey, _FINE_PX)
        self._slopes = np.abs(gradient)
        self._median, self._steep = np.quantile(self._slopes[::2, ::2], (0.5, 0.99)).tolist()
        self.detail, coarse = _steepest(self._slopes), _steepest(np.abs(_gradient(self._grey, _COARSE_PX)))
        boldest = coarse >= np.quantile(coarse, 2 / 3)  # many tiles, since one flame or lamp has a soft glow
        # Noise steepens the fine slopes, and would make a faint, soft edge seem sharp.
        grain = np.median(np.abs(cv2.Laplacian(self._grey, -1)[::2, ::2]))
        fine = self.detail[boldest] - _SLOPE_PER_GRAIN * grain
        self.sharpness = float(np.median(fine / (coarse[boldest] + 1e-3)))
        # Squaring doubles the angles, so that an edge is the same whichever side is the brighter.
        self._spectrum = _spectrum(gradient**2 / (self._slopes**2 + max(self._median, _EDGE / 4) ** 2))

    @property
    def edges(self) -> np.ndarray:
        """Which tiles have any."""
        return self.detail > _EDGE

    @property
    def obstruction(self) -> str:
        """What to call it, if the scene is hidden."""
        return "dark" if self.level < _DARK else "white-out" if self.level > _BRIGHT else "covered"

    def fault(self) -> str | None:
        """Why it shows no scene, judged without any earlier frame."""
        parts = np.sqrt(cv2.resize(self._slopes**2, (8, 4), interpolation=cv2.INTER_AREA))
        calm, busy = np.quantile(parts, (0.1, 0.9))
        if (
            self.edges.mean() < _FEWEST_TILES
            or (self._grey >= _CLIPPED).mean() > _MOSTLY
            or self._steep < _LEAST_PROMINENCE * self._median
            or busy < _LEAST_VARIETY * calm
        ):
            return self.obstruction
        return "blurred" if self.sharpness < _LEAST_SHARPNESS else None

    def match(self, other: "EdgeMap") -> tuple[float, np.ndarray]:
        """The best correlation of their edges, up to 1, and its shift in shares of the width and height."""
        correlation = fft.ifft2(self._spectrum * other._spectrum.conj()).real
        peak, shape = np.unravel_index(correlation.argmax(), correlation.shape), np.array(correlation.shape)
        cells = (peak + shape // 2) % shape - shape // 2
        return float(correlation[peak]), cells[::-1] * _CELL_PX / _SIZE


def _gradient(grey: np.ndarray, blur_px: float) -> np.ndarray:
    """Complex, in grey levels a pixel."""
    smooth = cv2.GaussianBlur(grey, (0, 0), blur_px)
    across, down = (cv2.Sobel(smooth, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0))
    return cv2.merge([across, down]).view(np.complex64)[..., 0]


def _steepest(slopes: np.ndarray) -> np.ndarray:
    """In each tile."""
    return slopes.reshape(-1, _TILE_PX, _SIZE[0] // _TILE_PX, _TILE_PX).max((1, 3))


def _spectrum(directions: np.ndarray) -> np.ndarray:
    """Of a field's cells at unit length, padded so that a shift does not wrap round."""
    pairs = directions[..., None].view(np.float32)
    cells = cv2.resize(pairs, None, fx=1 / _CELL_PX, fy=1 / _CELL_PX, interpolation=cv2.INTER_AREA)
    # Any two rooms have broad areas of upright and level edges in common.
    field = (cells - cv2.blur(cells, (9, 9))).view(np.complex64)[..., 0]
    return fft.fft2(field / max(float(np.linalg.norm(field)), 1e-6), 2 * np.array(field.shape))
