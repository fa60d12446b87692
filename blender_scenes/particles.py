"""Fires as Blender particle systems.

Buoyant flames are alike at all sizes when time goes as the square root of length (Froude scaling), so one
simulation, about 1 m wide, serves every size.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from blender_scenes import objects
from blender_scenes.fire_kinds import Emitter, FireKind

FRAMES_PER_PUFF = 12
_STEP_S = 1 / 1.5 / FRAMES_PER_PUFF  # a pool 1 m wide puffs at 1.5 Hz
_BUOYANCY_M_S2 = 5.5
_LIFE_IN_FLAMES = 2.6  # a particle burns for one flame life, and is smoke for the rest
_DECKHEAD_M = 3.0


def simulate(kind: FireKind, rng: np.random.Generator, live: int, frames: int) -> Iterator[np.ndarray]:
    """Once the fire has settled, each frame's particles as (n, 4): position, and age in flame lives."""
    import bpy

    emitter, scene = kind.emitter, objects.clear()
    flame_frames = emitter.flame_life_s / _STEP_S
    life = round(_LIFE_IN_FLAMES * flame_frames)
    last = life + frames
    scene.gravity, scene.frame_end = (0, 0, _BUOYANCY_M_S2), last
    source = _add_emitter(emitter, rng, count=live * last // life, life=life, last=last)
    _add_forces(emitter, rng, last)
    if kind.reaches_deckhead:
        _add_deckhead()
    for frame in range(1, last + 1):
        scene.frame_set(frame)
        if frame > life:
            particles = (
                source.evaluated_get(bpy.context.evaluated_depsgraph_get()).particle_systems[0].particles
            )
            position, born = np.empty((len(particles), 3), np.float32), np.empty(len(particles), np.float32)
            particles.foreach_get("location", position.ravel())
            particles.foreach_get("birth_time", born)
            age = frame - born
            yield np.column_stack([position, age / flame_frames])[(age > 0) & (age < life)]


def _add_emitter(emitter: Emitter, rng: np.random.Generator, count: int, life: int, last: int) -> Any:
    corners = emitter.surface(rng).reshape(-1, 3)
    source = objects.add_quads("emitter", corners, np.arange(len(corners)).reshape(-1, 4))
    system = source.modifiers.new("fire", "PARTICLE_SYSTEM").particle_system
    system.seed = int(rng.integers(2**20))
    gas = system.settings
    gas.count, gas.lifetime, gas.frame_end, gas.frame_start = count, life, last, 1
    gas.distribution, gas.timestep, gas.integrator = "RAND", _STEP_S, "EULER"
    gas.normal_factor, gas.object_align_factor, gas.factor_random = 0, emitter.launch_m_s, emitter.scatter_m_s
    gas.damping = 0.07  # still air holds the gas back
    return source


def _add_forces(emitter: Emitter, rng: np.random.Generator, last: int) -> None:
    eddies = _add_field("TURBULENCE", emitter.turbulence * rng.uniform(0.85, 1.2))
    eddies.field.size = 0.55
    inflow = _add_field("FORCE", 0)
    inflow.field.shape = "LINE"
    start = rng.uniform(-50, 50, 3)
    for frame in range(1, last + 1):
        eddies.location = start + np.array((0, 0, 1.6 * frame * _STEP_S))  # eddies rise with the gas
        eddies.keyframe_insert("location", frame=frame)
        # Particles do not feel each other, so the vortex that pinches off each puff is driven, not emergent.
        pulse = 1 + 1.6 * np.sin(2 * np.pi * frame / FRAMES_PER_PUFF)
        inflow.field.strength = -emitter.entrainment_m_s2 * pulse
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
