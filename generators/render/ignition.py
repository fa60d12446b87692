"""Which of a view's ignition points burn, and how large."""

from dataclasses import dataclass, replace

import numpy as np

from blender_scenes.fire_kinds import FIRE_KINDS
from blender_scenes.scene import Range
from generators.fire.fires import UNDER_DECKHEAD, Fire, FireRanges, draw_fire
from generators.sampling import log_uniform
from generators.scenery.plates import PHOTOGRAPH, Plate

_TRIES = 4
_SIZED_TRIES = 16  # only a slender flame can be tall at a narrow ignition point, and few draws are
_NEAR_ENOUGH = 1.1  # a flame this many times too large or small still has the size asked for


@dataclass(frozen=True)
class Ignition:
    """`flame_size` is in heights of the picture, which the lens enlarges by `magnification`."""

    plate: Plate
    split: str
    variants: int
    ranges: FireRanges
    flame_size: Range | None
    magnification: float

    def candidates(self, rng: np.random.Generator) -> list[Fire]:
        """A fire for each ignition point, in random order, but those that show as asked come first."""
        # Where kinds are named, a fire that falls short of the deckhead would be of another kind.
        ranges = replace(self.ranges, reaching_share=1) if self.plate.kinds else self.ranges
        fires = []
        for number in self._order(rng):
            site = self.plate.view.sites[number]
            tries = [
                self._sized(draw_fire(number, site, self.split, self.variants, ranges, rng), rng)
                for _ in range(_SIZED_TRIES if self.flame_size else _TRIES)
            ]
            fires.append(min(filter(self.shows, tries), key=self._misfit, default=tries[-1]))
        return sorted(fires, key=lambda fire: (not self.shows(fire), self._misfit(fire)))

    def lit(self, candidates: list[Fire], most: int, rng: np.random.Generator) -> list[Fire]:
        """The first, and such of the next as keep to the sizes and the mix of kinds asked for."""
        others = [fire for fire in candidates[1:most] if self._misfit(fire) == _NEAR_ENOUGH]
        if kinds := self._weights:
            others = [fire for fire in others if rng.random() * max(kinds.values()) < kinds[fire.kind]]
        return candidates[:1] + others

    def shows(self, fire: Fire) -> bool:
        """Whether it is neither hidden nor a mere speck."""
        camera, site = self.plate.view.camera, self.plate.view.sites[fire.site]
        outward = np.array((np.cos(site.yaw), np.sin(site.yaw), 0)) * FIRE_KINDS[fire.kind].throw_in_widths
        middle = site.position + outward * fire.width_m + (0, 0, 0.4 * fire.height_m)
        x, y, depth = camera.project(middle)
        large_enough = fire.height_m * camera.focal_px >= self.ranges.smallest_height_px * depth
        return camera.frames(middle, 0.03) and large_enough and self.plate.depth[int(y), int(x)] > depth - 0.1

    @property
    def _weights(self) -> dict[str, float]:
        """A room has the ignition points that it has. A photograph's were drawn by the weights already."""
        return {} if self.plate.area == PHOTOGRAPH else self.plate.kinds

    def _order(self, rng: np.random.Generator) -> list[int]:
        kinds = [site.kind for site in self.plate.view.sites]
        if not self._weights or not kinds:
            return rng.permutation(len(kinds)).tolist()
        odds = np.array([self._weights[kind] / kinds.count(kind) for kind in kinds])
        return rng.choice(len(kinds), len(kinds), replace=False, p=odds / odds.sum()).tolist()

    def _sized(self, fire: Fire, rng: np.random.Generator) -> Fire:
        """Scaled towards a size in the range, as far as its ignition point has room."""
        if not self.flame_size or FIRE_KINDS[fire.kind].reaches_deckhead:
            return fire
        site = self.plate.view.sites[fire.site]
        least_px = _NEAR_ENOUGH**2 * self.ranges.smallest_height_px * self.magnification
        size = max(log_uniform(rng, *self.flame_size), least_px / self.plate.view.camera.height)
        room = min(site.span_m / fire.width_m, UNDER_DECKHEAD * site.headroom_m / fire.height_m)
        return fire.scaled(round(min(size / self._size(fire), room), 4))

    def _size(self, fire: Fire) -> float:
        camera = self.plate.view.camera
        depth = float(camera.project(self.plate.view.sites[fire.site].flame_centre)[2])
        return self.magnification * fire.height_m * camera.focal_px / max(depth, 0.1) / camera.height

    def _misfit(self, fire: Fire) -> float:
        """How many times too large or too small it is. All that are near enough tie."""
        if not self.flame_size:
            return _NEAR_ENOUGH
        (low, high), size = self.flame_size, self._size(fire)
        return max(_NEAR_ENOUGH, low / size, size / high)
