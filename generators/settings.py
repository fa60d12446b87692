"""The sections of params.yaml that generation owns. Defaults are the `quick` preset."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from blender_scenes.rooms.areas import AREAS
from stokehold_core.section import Section

Area = Literal[*AREAS]  # type: ignore[valid-type]
Lighting = Literal["full", "partial", "emergency", "blackout"]
Share = Annotated[float, Field(ge=0, le=1)]


def _some_weight(weights: dict[str, float]) -> dict[str, float]:
    if not any(weights.values()):
        raise ValueError("at least one weight must be above 0")
    return dict(sorted(weights.items()))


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
    size: int = Field(
        default=320,
        ge=64,
        le=2048,
        multiple_of=2,
        description="Image width in pixels; images are 4:3 or 16:9",
    )
    samples: int = Field(default=4, ge=1, le=1024, description="Cycles samples for each pixel of a plate")
    areas: tuple[Area, ...] = Field(
        default=tuple(AREAS), min_length=1, description="Kinds of room, taken in turn"
    )


class CameraSettings(Section):
    noise: float = Field(default=1.0, ge=0, le=5, description="Sensor noise; 1 is ordinary CCTV")
    blur: float = Field(default=1.0, ge=0, le=5, description="Softness; 1 is ordinary CCTV")
    lowest_quality: int = Field(default=35, ge=5, le=95, description="JPEG quality is drawn from this to 95")
    monochrome: Share = Field(default=0.15, description="Share of dark images taken in night monochrome")
    time_stamps: Share = Field(default=0.5, description="Share of images with on-screen text")


class ComposeSettings(Section):
    fire_share: Share = Field(default=0.7, description="Share of images with flames")
    smoke_share: Share = Field(default=0.35, description="Share of fires with a plume of smoke")
    smoulder_share: Share = Field(default=0.15, description="Share of flameless images with a plume of smoke")
    haze_share: Share = Field(default=0.25, description="Share of images with haze filling the room")
    lighting: Annotated[dict[Lighting, Annotated[float, Field(ge=0)]], AfterValidator(_some_weight)] = Field(
        default={"blackout": 0.08, "emergency": 0.12, "full": 0.5, "partial": 0.3},
        description="How often each state of the lights is drawn",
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
