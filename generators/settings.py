"""The sections of params.yaml that generation owns. Defaults are the `quick` preset."""

import math
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from blender_scenes.rooms.areas import AREAS
from stokehold_core.section import Section

LIGHTING = {"blackout": 0.08, "emergency": 0.12, "full": 0.5, "partial": 0.3}
_WIDEST_PINHOLE_DEG = 120  # beyond this no real lens keeps straight lines straight


def _named(values: dict[str, float], allowed: Collection[str], what: str) -> dict[str, float]:
    if unknown := [name for name in values if name not in allowed]:
        raise ValueError(f"{unknown[0]!r} is not {what}; allowed: {' | '.join(allowed)}")
    return dict(sorted(values.items()))


def _some_weight(weights: dict[str, float]) -> dict[str, float]:
    if not any(weights.values()):
        raise ValueError("at least one weight must be above 0")
    return weights


def _of_lighting(weights: dict[str, float]) -> dict[str, float]:
    return _some_weight(_named(weights, LIGHTING, "a state of the lights"))


def _of_kinds(weights: dict[str, float]) -> dict[str, float]:
    if not weights:
        return weights
    from blender_scenes.fire_kinds import FIRE_KINDS  # it loads NumPy, which most commands do without

    weights = _some_weight(_named(weights, FIRE_KINDS, "a kind of fire"))
    return {kind: weight for kind, weight in weights.items() if weight}


def _of_nuisances(factors: dict[str, float]) -> dict[str, float]:
    if not factors:
        return factors
    from blender_scenes.rooms.nuisances import NUISANCES  # likewise

    return _named(factors, NUISANCES, "a nuisance that is built into rooms")


def _equal_weights(names: object) -> object:
    """For a list of names, or names with commas between them."""
    names = names.split(",") if isinstance(names, str) else names
    return {str(name).strip(): 1 for name in names} if isinstance(names, list | tuple | set) else names


def _even(pixels: int) -> int:
    if pixels % 2:
        raise ValueError(f"must be even, not {pixels}")
    return pixels


def _both_ends(value: object) -> object:
    return (value, value) if isinstance(value, int | float) else value


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError(f"write the lowest first: [{ends[1]:g}, {ends[0]:g}]")
    return ends


Area = Literal[*AREAS]  # type: ignore[valid-type]
Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=64, le=4096), AfterValidator(_even)]
Weights = dict[str, Annotated[float, Field(ge=0, le=1e6)]]
End = TypeVar("End")
Range = Annotated[tuple[End, End], BeforeValidator(_both_ends), AfterValidator(_rising)]  # or one number


class PlanSettings(Section):
    seed: int = Field(default=0, ge=0, description="The same seed gives the same images")
    count: int = Field(default=720, ge=1, le=10_000_000, description="Synthetic images of rendered rooms")
    images_per_view: int = Field(
        default=12, ge=1, le=32, description="Fewer gives more rooms, at more rendering"
    )


class SimulateSettings(Section):
    variants: int = Field(
        default=1, ge=1, le=32, description="Simulations of each kind of fire, for each split"
    )
    particles: int = Field(default=9000, ge=500, le=200_000, description="Live particles in a simulation")
    frames: int = Field(default=24, ge=12, le=240, multiple_of=12, description="Frames kept, at 12 to a puff")


class RenderSettings(Section):
    size: Side = Field(default=320, description="Image width in pixels")
    height: Side | None = Field(default=None, description="Image height in pixels; null mixes 4:3 and 16:9")
    samples: int = Field(default=4, ge=1, le=1024, description="Cycles samples for each pixel of a plate")
    areas: tuple[Area, ...] = Field(
        default=tuple(AREAS), min_length=1, description="Kinds of room, taken in turn"
    )
    kinds: Annotated[Weights, BeforeValidator(_equal_weights), AfterValidator(_of_kinds)] = Field(
        default={}, description="The only kinds of fire and their weights, as {spray: 3, pool: 1}; {} is all"
    )
    nuisances: Annotated[dict[str, Annotated[float, Field(ge=0, le=3)]], AfterValidator(_of_nuisances)] = (
        Field(default={}, description="How many of each a room has, as {beacon: 3, crew: 0}; 1 is usual")
    )
    distance_m: Range[Annotated[float, Field(ge=1, le=30)]] | None = Field(
        default=None, description="From the camera to each fire"
    )
    occlusion: Range[Annotated[float, Field(ge=0, le=0.8)]] | None = Field(
        default=None, description="Share of a typical flame that machinery hides, in rooms"
    )
    field_of_view_deg: Range[Annotated[float, Field(ge=20, le=200)]] = Field(
        default=(58.0, 92.0), description="Horizontal, before the lens's zoom; over 120 needs fisheye"
    )
    fisheye: bool = Field(default=False, description="An equidistant fisheye lens that fills the frame")
    mount_height_m: Range[Annotated[float, Field(ge=0.5, le=15)]] | None = Field(
        default=None, description="Of the camera above the floor; null mixes CCTV mounts and hand height"
    )

    @model_validator(mode="after")
    def _lens_fits(self) -> Self:
        if self.field_of_view_deg[1] > _WIDEST_PINHOLE_DEG and not self.fisheye:
            raise ValueError(
                f"a field_of_view_deg over {_WIDEST_PINHOLE_DEG} needs render.fisheye to be true"
            )
        if self.fisheye and self.field_of_view_deg[1] * math.hypot(1, (self.height or 0) / self.size) > 360:
            raise ValueError(
                "so tall a fisheye would see over 360 degrees: lower field_of_view_deg or height"
            )
        return self


class CameraSettings(Section):
    noise: float = Field(default=1.0, ge=0, le=5, description="Sensor noise; 1 is ordinary CCTV")
    blur: float = Field(default=1.0, ge=0, le=5, description="Softness; 1 is ordinary CCTV")
    lowest_quality: int = Field(default=35, ge=5, le=95, description="JPEG quality is drawn from this to 95")
    monochrome: Share = Field(default=0.15, description="Share of dark images taken in night monochrome")
    time_stamps: Share = Field(default=0.5, description="Share of images with on-screen text")
    zoom: float = Field(
        default=0.6, ge=0, le=2, description="The most that a picture is enlarged by; 0 is none"
    )
    roll: float = Field(
        default=1.0, ge=0, le=5, description="How far from level it hangs; 1 is ordinary CCTV"
    )
    barrel_share: Share = Field(default=0.6, description="Share of images with barrel distortion")
    barrel: Range[Share] = Field(
        default=(0.0, 0.25), description="How much that enlarges the middle of the picture"
    )
    mirrored: Share = Field(default=0.5, description="Share of images with left and right exchanged")
    squeezed: Share = Field(default=0.3, description="Share of images squeezed into too narrow a frame")
    infrared_leak: Share = Field(
        default=0.18, description="Share of images in which infrared turns fire pink"
    )
    glare: float = Field(
        default=1.0, ge=0, le=3, description="Light scattered by the dome; 1 is ordinary CCTV"
    )
    vignetting: float = Field(default=1.0, ge=0, le=2, description="Dark corners; 1 is ordinary CCTV")


class ComposeSettings(Section):
    fire_share: Share = Field(default=0.7, description="Share of images with flames")
    flame_size: Range[Annotated[float, Field(ge=0.01, le=1)]] | None = Field(
        default=None, description="A flame's height as a share of the picture's, where it has room"
    )
    smoke_share: Share = Field(default=0.35, description="Share of fires with a plume of smoke")
    smoulder_share: Share = Field(default=0.15, description="Share of flameless images with a plume of smoke")
    black_smoke_share: Share = Field(
        default=0.65, description="Share of fires' plumes that are black, not pale"
    )
    black_smoulder_share: Share = Field(default=0.2, description="The same for plumes without a flame")
    haze_share: Share = Field(default=0.25, description="Share of images with haze filling the room")
    steam_share: Share = Field(
        default=0.08, description="Share of images with steam, where a second ignition point is in sight"
    )
    sodium_share: Share = Field(default=0.14, description="Share of lit rooms whose lamps are sodium")
    welding_share: Share = Field(default=0.5, description="Share of hot work that is welding, not grinding")
    lighting: Annotated[Weights, AfterValidator(_of_lighting)] = Field(
        default=LIGHTING, description="How often each state of the lights is drawn"
    )
    per_photograph: int = Field(
        default=4, ge=0, le=32, description="Images made from each background photograph"
    )
    camera: CameraSettings = Field(default=CameraSettings(), description="Faults of the simulated camera")


class FilmSettings(Section):
    count: int = Field(default=8, ge=0, le=100_000, description="Clips, filmed in the test split's rooms")
    seconds: float = Field(default=14, ge=1, le=3600, description="The length of each")
    fps: int = Field(default=5, ge=1, le=60, description="Frames a second")
    fire_share: Share = Field(default=0.5, description="Share of clips in which a fire starts")
    hand_held_share: Share = Field(default=0.2, description="Share of clips in which the camera shakes")


class GenerateSettings(Section):
    """All that decides the images of `generate`, which has no workspace."""

    plan: PlanSettings = PlanSettings(count=320, images_per_view=32)
    simulate: SimulateSettings = SimulateSettings()
    render: RenderSettings = RenderSettings(size=640)
    compose: ComposeSettings = ComposeSettings()


PRESETS: dict[str, dict[str, Any]] = {
    "smoke": {
        "plan": {"count": 40, "images_per_view": 8},
        "simulate": {"particles": 1500, "frames": 12},
        "render": {"size": 96, "samples": 2},
        "compose": {"per_photograph": 1},
        "film": {"count": 2, "seconds": 4},
    },
    "paper": {
        "plan": {"count": 12_986, "images_per_view": 32},
        "simulate": {"variants": 3, "frames": 48},
        "render": {"size": 640},
        "film": {"count": 120, "seconds": 30},
    },
}
