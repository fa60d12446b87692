"""Puts a shot's fires into its plate: the layered renderer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from blender_scenes.rooms.nuisances import LIGHTS
from blender_scenes.scene import Volume
from generators.fire import simulations
from generators.fire.fires import Fire
from generators.fire.flame import flame_volume
from generators.render.shots import Shot
from generators.sampling import stream
from generators.scenery import sparks
from generators.scenery.plates import LUMINANCE, Plate
from generators.scenery.relighting import relight
from generators.smoke import haze
from generators.smoke.plume import plume_volume
from generators.volumes import layers

WHITE_IN_MEANS = 2.2  # a white surface beside the mean of a room


@dataclass(frozen=True)
class FireVolumes:
    """The volumes of one fire, and the RGB intensity and the area of its flame."""

    fire: Fire
    flame: Volume | None
    smoke: Volume | None
    intensity: np.ndarray
    area_m2: float


@dataclass
class Frame:
    """Linear light before the camera, and what the labels are made from.

    `ambient` is the RGB of a white surface under the lamps. `flames` is each flame's own RGB light as it
    reaches the camera, past objects and smoke. `plumes` is each plume's opacity and the change that it makes
    to the luminance.
    """

    image: np.ndarray
    ambient: np.ndarray
    volumes: list[FireVolumes]
    flames: list[tuple[FireVolumes, np.ndarray]] = field(default_factory=list)
    plumes: list[tuple[FireVolumes, np.ndarray, np.ndarray]] = field(default_factory=list)


Renderer = Callable[[Plate, Shot, Path], Frame]


def render(plate: Plate, shot: Shot, simulated: Path) -> Frame:
    camera, sites = plate.view.camera, plate.view.sites
    ambient = _ambient(plate, shot)
    fires = [*shot.fires, *filter(None, [shot.steam])]
    fires.sort(key=lambda fire: -camera.project(sites[fire.site].flame_centre)[2])
    volumes = [_volumes(plate, fire, simulated, ambient, steam=fire is shot.steam) for fire in fires]
    burning = [(each.fire.site, each.intensity, each.area_m2) for each in volumes if each.flame]
    frame = Frame(relight(plate, shot.lighting, burning), ambient, volumes)
    for each in volumes:
        # Smoke wraps round its flame: half of it is drawn behind, and half in front.
        middle = float(camera.project(layers.corners(each.flame).mean(0))[2]) if each.flame else np.inf
        smoke = []
        if each.smoke and each.flame:
            smoke.append(_overlay(frame, layers.render(each.smoke, camera, plate.depth, near=middle)))
        if each.flame and each.fire.site not in shot.glow_only:
            layer = layers.render(each.flame, camera, plate.depth)
            _overlay(frame, layer)
            frame.flames.append((each, _full_size(layer.light, layer.window, frame.image.shape)))
        if each.smoke:
            smoke.append(_overlay(frame, layers.render(each.smoke, camera, plate.depth, far=middle)))
        if smoke and each.fire is not shot.steam:
            window, shape = smoke[0][0].window, plate.depth.shape
            opacity = 1 - np.prod([1 - layer.opacity for layer, _ in smoke], axis=0)
            change = np.sum([change for _, change in smoke], axis=0)
            frame.plumes.append((each, _full_size(opacity, window, shape), _full_size(change, window, shape)))
    return frame


def add_air(frame: Frame, plate: Plate, shot: Shot) -> None:
    """Sparks and haze, which both renderers leave to the end."""
    for mark in plate.view.landmarks:
        lamp = LIGHTS.get(mark.name)
        if lamp and lamp.behaviour == "arc" and lamp.group in shot.lighting.gains:
            rng = stream(shot.name, "sparks", shot.lighting.beacon_turn)
            sparks.draw(frame.image, plate, mark.position, "welding" in shot.lighting.nuisances, rng)
    if not shot.haze:
        return
    sites, sources = plate.view.sites, []
    for volumes, light in frame.flames:
        frame.image -= light
        centre = np.add(sites[volumes.fire.site].position, (0, 0, volumes.fire.height_m / 2))
        light *= haze.transmittance(shot.haze, centre - plate.view.camera.position)
        sources.append((centre, volumes.intensity))
    frame.image = haze.apply(frame.image, shot.haze, plate, 0.6 * frame.ambient, sources)
    for _, light in frame.flames:
        frame.image += light
    for volumes, _, change in frame.plumes:
        change *= haze.transmittance(
            shot.haze, sites[volumes.fire.site].flame_centre - plate.view.camera.position
        )


def _ambient(plate: Plate, shot: Shot) -> np.ndarray:
    total = np.zeros(3)
    for group, gain in shot.lighting.gains.items():
        image = plate.lamps[group][::8, ::8] if group in plate.lamps else 0.4 * plate.glows[group][::4, ::4]
        total += float(np.minimum(image @ LUMINANCE, 1).mean()) * np.array(gain)
    return WHITE_IN_MEANS * total


def _volumes(plate: Plate, fire: Fire, simulated: Path, ambient: np.ndarray, steam: bool) -> FireVolumes:
    camera, site = plate.view.camera, plate.view.sites[fire.site]
    burning = simulations.load(simulated, fire.simulation, "flame")
    flame = flame_volume(fire, site, burning, camera) if fire.radiance else None
    intensity, area_m2 = layers.intensity(flame, camera) if flame else (np.zeros(3), 0.0)
    smoke = None
    if fire.plume:
        density = burning if steam else simulations.load(simulated, fire.simulation, "smoke")
        firelight = intensity / (4 * np.pi * (fire.height_m**2 + fire.width_m**2))
        smoke = plume_volume(fire, fire.plume, site, density, burning.height, camera, ambient + firelight)
    return FireVolumes(fire, flame, smoke, intensity, area_m2)


def _overlay(frame: Frame, layer: layers.Layer) -> tuple[layers.Layer, np.ndarray]:
    """Put a layer over all that is there. Returns it, with the change in luminance."""
    behind, clear = frame.image[layer.window], (1 - layer.opacity)[..., None]
    change = layer.light @ LUMINANCE - layer.opacity * (behind @ LUMINANCE)
    behind *= clear
    behind += layer.light
    for _, light in frame.flames:
        light[layer.window] *= clear
    return layer, change


def _full_size(values: np.ndarray, window: layers.Window, shape: tuple[int, ...]) -> np.ndarray:
    full = np.zeros(shape, np.float32)
    full[window] = values
    return full
