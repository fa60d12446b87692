"""Gives each process one of the machine's GPUs."""

import errno
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from itertools import count

from blender_scenes.console import quiet

_BACKENDS = ("OPTIX", "CUDA", "HIP", "METAL", "ONEAPI")
_seats: list[socket.socket] = []


@dataclass(frozen=True)
class Gpu:
    backend: str
    name: str
    id: str  # holds the bus address, so it is the same whatever CUDA_VISIBLE_DEVICES hides


@cache
def own() -> Gpu | None:
    """The GPU that this process traces on, where there is any."""
    found = visible()
    return take(found) if found else None


@quiet()
def visible() -> list[Gpu]:
    """Those of the best backend that has any."""
    import bpy

    preferences = bpy.context.preferences.addons["cycles"].preferences
    built_in = {backend for backend, *_ in preferences.get_device_types(bpy.context)}
    for backend in _BACKENDS:
        devices = preferences.get_devices_for_type(backend) if backend in built_in else ()
        if found := [Gpu(backend, each.name, each.id) for each in devices if each.type == backend]:
            return found
    return []


def take(gpus: Sequence[Gpu]) -> Gpu:
    """The one that the fewest processes have taken, whoever started them.

    A seat at a GPU is a name in Linux's abstract socket space, which is freed when its process ends.
    Nothing listens on it.
    """
    if len(gpus) == 1:
        return gpus[0]
    _seats.append(seat := socket.socket(socket.AF_UNIX))
    for number in count():
        row, place = divmod(number, len(gpus))
        try:
            seat.bind(f"\0stokehold-gpu-{sha256(gpus[place].id.encode()).hexdigest()[:16]}-{row}")
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            break
    return gpus[place]
