"""Remembers what a camera looks at, to tell when it is turned away, partly covered or defocused."""

import numpy as np

from surveillance.health.edge_map import EdgeMap

_SAME_SCENE = 0.15  # correlation: twice what chance gives two unrelated scenes
_CLEARLY_SAME = 0.5  # a picture that is worse does not replace the reference
_REFRESH_S = 10.0  # slower than a cover is drawn, and faster than daylight changes
_VIBRATION, _TURNED = 0.05, 0.15  # shares of the picture
_FIXED_S = 2.0  # a camera that keeps its aim for so long is not hand-held
_FADED, _HIDDEN = 0.25, 0.55  # what is left of a hidden tile's detail, and the share of such tiles
_SOFTENED = 0.62  # of the reference's sharpness


class ViewTracker:
    """A fixed camera must keep its aim, until a new one has lasted `turned_s`. A hand-held one is followed.

    `number` changes while the camera shows another scene, and changes back with it.
    """

    def __init__(self, turned_s: float) -> None:
        self.number, self._own_number, self._turned_s = 0, 0, turned_s
        self._reference: EdgeMap | None = None
        self._taken_s, self._unturned_s = 0.0, 0.0
        self._fixed, self._drift = False, np.zeros(2)

    def fault(self, time_s: float, current: EdgeMap, alarmed: bool) -> str | None:
        """Why the picture is not the camera's view. While an alarm stands, no new aim is accepted."""
        fault = current.fault() or self._compare(time_s, current)
        self.number = self._own_number + (fault == "turned")
        if fault != "turned":
            self._unturned_s = time_s
        elif not self._fixed or (not alarmed and time_s - self._unturned_s >= self._turned_s):
            self._reference, self._taken_s, self._own_number = current, time_s, self.number
            self._fixed, self._drift = False, np.zeros(2)
            return None
        return fault

    def _compare(self, time_s: float, current: EdgeMap) -> str | None:
        if not (reference := self._reference):
            return "turned"
        likeness, shift = current.match(reference)
        still, age_s = bool(np.abs(shift).max() <= _VIBRATION), time_s - self._taken_s
        if likeness < _SAME_SCENE or (self._fixed and np.abs(self._drift + shift).max() > _TURNED):
            return "turned"
        if not self._fixed:
            self._fixed = still and age_s >= _FIXED_S
            if not still:
                self._reference, self._taken_s = current, time_s
        elif still and _hidden_share(current, reference) > _HIDDEN:
            return current.obstruction
        elif current.sharpness < _SOFTENED * reference.sharpness:
            return "blurred"
        elif age_s >= _REFRESH_S and likeness >= _CLEARLY_SAME:
            self._reference, self._taken_s, self._drift = current, time_s, self._drift + shift
        return None


def _hidden_share(current: EdgeMap, reference: EdgeMap) -> float:
    """Of the tiles that had edges. Dimmer light fades them all and hides none. Haze is no dimmer."""
    left = current.detail[reference.edges] / reference.detail[reference.edges]
    light = min(1.0, max(np.quantile(left, 0.9), current.level / (reference.level + 1)))
    return float((left < _FADED * light).mean())
