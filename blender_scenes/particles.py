"""Fires as Blender particle systems.

Each kind is simulated about 1 m wide, from the origin, facing +x. Buoyant flames are alike at all sizes when
time goes as the square root of length (Froude scaling), so one simulation serves every size.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from blender_scenes import objects

FRAMES_PER_PUFF = 12
_STEP_S = 1 / 1.5 / FRAMES_PER_PUFF  # a pool 1 m wide puffs at 1.5 Hz
_BUOYANCY_M_S2 = 5.5
_LIFE_IN_FLAMES = 2.6  # a particle burns for one flame life, and is smoke for the rest
_DECKHEAD_M = 3.0

Emitter = Callable[[np.random.Generator], np.ndarray]  # quads, (n, 4, 3)


def _disc(radius: float, x: float = 0.0, y: float = 0.0) -> np.ndarray:
    turn = np.linspace(0, 2 * np.pi, 17)
    rim = np.stack([x + radius * np.cos(turn), y + radius * np.sin(turn), 0 * turn], 1)
    return np.array([[(x, y, 0), *rim[n : n + 3]] for n in range(0, 16, 2)])


def _upright(y: float, low: float, width: float, high: float) -> np.ndarray:
    corners = ((-0.5, low), (0.5, low), (0.5, high), (-0.5, high))
    return np.array([[(0.03, y + side * width, z) for side, z in corners]])


def _leak(rng: np.random.Generator) -> np.ndarray:
    levels = np.linspace(0, rng.uniform(1.3, 1.9), 7)
    drift = np.cumsum(rng.normal(0, 0.05, 6))
    stream = [_upright(y, low, 0.16, high) for y, (low, high) in zip(drift, pairwise(levels), strict=True)]
    return np.concatenate([_disc(0.3, 0.25), _disc(0.14, 0.3, float(rng.choice([-0.4, 0.4]))), *stream])


def _cabinet(rng: np.random.Generator) -> np.ndarray:
    """Flames come through the louvre and the gaps round a door."""
    gaps = [_upright(y, 0, 0.07, rng.uniform(0.3, 0.9)) for y in (-0.45, 0.45)]
    return np.concatenate([_upright(rng.uniform(-0.1, 0.1), 0, 0.8, 0.22), *gaps])


def _lagging(rng: np.random.Generator) -> np.ndarray:
    spots = np.linspace(-0.42, 0.42, 4) + rng.normal(0, 0.04, 4)
    return np.concatenate([_disc(rng.uniform(0.08, 0.17), 0, y) for y in spots])


def _wall(rng: np.random.Generator) -> np.ndarray:
    """The V that a fire draws on a wall."""
    steps = np.linspace(0, 1, 7)
    patches = [
        _upright(rng.normal(0, 0.08), 1.9 * low, rng.uniform(0.6, 1.1) * (0.35 + 0.5 * low), 1.9 * high)
        for low, high in pairwise(steps)
    ]
    return np.concatenate([_disc(0.27, 0.2), *patches])


@dataclass(frozen=True)
class _Recipe:
    emitter: Emitter
    flame_life_s: float
    draw_in: float  # entrainment towards the plume's axis, in m/s^2
    turbulence: float
    launch: tuple[float, float, float] = (0.0, 0.0, 0.4)
    scatter: float = 0.25


_RECIPES = {
    "pool": _Recipe(lambda _: _disc(0.5), 1.15, 1.5, 4.0),
    "spray": _Recipe(lambda _: _disc(0.03), 0.75, 0.0, 7.0, (3.6, 0.0, 0.3), 0.9),
    "leak": _Recipe(_leak, 0.65, 0.5, 3.5, (0.15, 0.0, 0.2)),
    "cabinet": _Recipe(_cabinet, 0.8, 0.6, 3.5, (0.5, 0.0, 0.2)),
    "lagging": _Recipe(_lagging, 0.7, 0.2, 3.0),
    "wall": _Recipe(_wall, 0.8, 0.3, 4.0, (0.15, 0.0, 0.3)),
    "deckhead": _Recipe(_wall, 2.3, 0.3, 3.5, (0.2, 0.0, 0.6)),
}


def simulate(kind: str, rng: np.random.Generator, live: int, frames: int) -> Iterator[np.ndarray]:
    """Once the fire has settled, each frame's particles as (n, 4): position, and age in flame lives."""
    import bpy

    recipe, scene = _RECIPES[kind], objects.clear()
    flame_frames = recipe.flame_life_s / _STEP_S
    life = round(_LIFE_IN_FLAMES * flame_frames)
    last = life + frames
    scene.gravity, scene.frame_end = (0, 0, _BUOYANCY_M_S2), last
    emitter = _add_emitter(recipe, rng, count=live * last // life, life=life, last=last)
    _add_forces(recipe, rng, last)
    if kind == "deckhead":
        _add_deckhead()
    for frame in range(1, last + 1):
        scene.frame_set(frame)
        if frame > life:
            particles = (
                emitter.evaluated_get(bpy.context.evaluated_depsgraph_get()).particle_systems[0].particles
            )
            position, born = np.empty((len(particles), 3), np.float32), np.empty(len(particles), np.float32)
            particles.foreach_get("location", position.ravel())
            particles.foreach_get("birth_time", born)
            age = frame - born
            yield np.column_stack([position, age / flame_frames])[(age > 0) & (age < life)]


def _add_emitter(recipe: _Recipe, rng: np.random.Generator, count: int, life: int, last: int) -> Any:
    corners = recipe.emitter(rng).reshape(-1, 3)
    emitter = objects.add_quads("emitter", corners, np.arange(len(corners)).reshape(-1, 4))
    system = emitter.modifiers.new("fire", "PARTICLE_SYSTEM").particle_system
    system.seed = int(rng.integers(2**20))
    gas = system.settings
    gas.count, gas.lifetime, gas.frame_end, gas.frame_start = count, life, last, 1
    gas.distribution, gas.timestep, gas.integrator = "RAND", _STEP_S, "EULER"
    gas.normal_factor, gas.object_align_factor, gas.factor_random = 0, recipe.launch, recipe.scatter
    gas.damping = 0.07  # still air holds the gas back
    return emitter


def _add_forces(recipe: _Recipe, rng: np.random.Generator, last: int) -> None:
    eddies = _add_field("TURBULENCE", recipe.turbulence * rng.uniform(0.85, 1.2))
    eddies.field.size = 0.55
    inflow = _add_field("FORCE", 0)
    inflow.field.shape = "LINE"
    start = rng.uniform(-50, 50, 3)
    for frame in range(1, last + 1):
        eddies.location = start + np.array((0, 0, 1.6 * frame * _STEP_S))  # eddies rise with the gas
        eddies.keyframe_insert("location", frame=frame)
        # Particles do not feel each other, so the vortex that pinches off each puff is driven, not emergent.
        inflow.field.strength = -recipe.draw_in * (1 + 1.6 * np.sin(2 * np.pi * frame / FRAMES_PER_PUFF))
        inflow.keyframe_insert("field.strength", frame=frame)
        # Particles wait for a field's position to be evaluated but not for its strength. Keying both makes
        # them wait for both; otherwise Blender's threads race, and a seed does not always give the same fire.
        inflow.keyframe_insert("location", frame=frame)


def _add_deckhead() -> None:
    """A ceiling to collide with, and the pressure under it that turns the plume outwards."""
    corners = np.array([(x, y, _DECKHEAD_M) for x, y in ((-20, -20), (-20, 20), (20, 20), (20, -20))])
    deck = objects.add_quads("deckhead", corners, np.array([[0, 1, 2, 3]]))
    deck.modifiers.new("deckhead", "COLLISION")
    deck.collision.damping_factor = 0.8
    stagnation = _add_field("FORCE", 7.0)
    stagnation.location = (-0.1, 0, _DECKHEAD_M - 0.15)
    stagnation.field.use_max_distance, stagnation.field.distance_max = True, 0.7


def _add_field(kind: str, strength: float) -> Any:
    import bpy

    bpy.ops.object.effector_add(type=kind)
    source = bpy.context.object
    source.field.strength, source.field.seed = strength, 1  # Blender would seed it from the clock
    return source
