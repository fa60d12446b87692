"""A plate: one view of a room, traced once, that can be relit by mixing its light groups."""

import io
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
from pydantic import TypeAdapter

from blender_scenes.scene import Fisheye, View

PHOTOGRAPH = "photograph"  # the area of a plate that was not rendered
GREY = 0.18  # the median luminance of a plate with all its main lamps on
LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)


@dataclass(frozen=True)
class Plate:
    """`lamps` are linear RGB images by light group. `glows` are half size, to be multiplied by `albedo`.

    `lamp_gain` is what the scene's own lamps were multiplied by to reach GREY. `kinds` are the weights of the
    kinds of fire that the view was chosen for, if any were named.
    """

    view: View
    area: str
    depth: np.ndarray
    albedo: np.ndarray
    lamps: dict[str, np.ndarray]
    glows: dict[str, np.ndarray]
    lamp_gain: float = 1.0
    kinds: dict[str, float] = field(default_factory=dict)


def positions(plate: Plate, stride: int) -> np.ndarray:
    """Where in the room every `stride`th pixel is, relative to the camera: (height, width, 3)."""
    depth = plate.depth[stride // 2 :: stride, stride // 2 :: stride]
    if isinstance(plate.view.camera, Fisheye):
        return plate.view.camera.directions[stride // 2 :: stride, stride // 2 :: stride] * depth[..., None]
    y, x = (np.indices(depth.shape, np.float32) + 0.5) * stride
    return cv2.transform(cv2.merge([x * depth, y * depth, depth]), plate.view.camera.rays())


def save(plate: Plate, path: Path) -> None:
    """One OpenEXR part for each layer. Light is stored lossily, as in film work; depth exactly."""
    lossy = {"compression": OpenEXR.DWAA_COMPRESSION, "type": OpenEXR.scanlineimage}
    described = {"view": asdict(plate.view), "area": plate.area, "lamp_gain": plate.lamp_gain}
    steered = {"kinds": plate.kinds, "fisheye": isinstance(plate.view.camera, Fisheye)}
    about = json.dumps(described | {key: value for key, value in steered.items() if value})
    layers = {"albedo": plate.albedo}
    layers |= {f"lamps/{group}": image for group, image in plate.lamps.items()}
    layers |= {f"glows/{group}": image for group, image in plate.glows.items()}
    window = ((0, 0), (plate.depth.shape[1] - 1, plate.depth.shape[0] - 1))
    parts = [
        OpenEXR.Part(
            {**lossy, "displayWindow": window}, {"RGB": np.clip(image, 0, 6e4).astype(np.float16)}, name
        )
        for name, image in layers.items()
    ]
    exact = {**lossy, "compression": OpenEXR.ZIP_COMPRESSION, "displayWindow": window, "comments": about}
    parts.append(OpenEXR.Part(exact, {"Z": plate.depth.astype(np.float16)}, "depth"))
    with OpenEXR.File(parts) as file:
        file.write(buffer := io.BytesIO())  # OpenEXR would not report a full disk as it closes a file
    path.write_bytes(buffer.getvalue())


def load(path: Path) -> Plate:
    with OpenEXR.File(str(path)) as file:
        about = json.loads(file.parts[-1].header["comments"])
        layers = {
            part.name(): next(iter(part.channels.values())).pixels.astype(np.float32) for part in file.parts
        }

    def under(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): image for name, image in layers.items() if name.startswith(prefix)}

    view = _VIEW.validate_python(about["view"])
    if about.get("fisheye"):
        view = replace(view, camera=Fisheye(**asdict(view.camera)))
    return Plate(
        view,
        about["area"],
        layers["depth"],
        layers["albedo"],
        under("lamps/"),
        under("glows/"),
        about["lamp_gain"],
        about.get("kinds", {}),
    )


_VIEW = TypeAdapter(View)
