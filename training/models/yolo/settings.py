"""The settings of `kind: yolo`."""

import math
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import Field, model_validator

from training.models.settings import ABOUT_OPTIMIZER, BoxSettings, Optimizer

if TYPE_CHECKING:
    from training.models.network import Network

STRIDE = 32  # of the coarsest map


class YoloSettings(BoxSettings):
    """YOLOv7-tiny. The default switches are the paper's improved model."""

    keeps_shape: ClassVar[bool] = True

    kind: Literal["yolo"] = Field(default="yolo", description="Which detector this is.")
    optimizer: Optimizer = Field(default="muon", description=ABOUT_OPTIMIZER)
    backbone: Literal["elan", "mobilenet", "mobilenet-small", "ghostnet", "shufflenet"] = Field(
        default="elan", description="elan is YOLOv7-tiny's own, and always starts from random weights."
    )
    frozen: int = Field(
        default=0,
        ge=0,
        le=7,
        description="Leading stages of an ImageNet backbone that keep their weights. It speeds training.",
    )
    neck: Literal["elan", "light"] = Field(
        default="elan", description="elan is YOLOv7-tiny's own; light is a small pyramid with shared layers."
    )
    pconv: bool = Field(default=True, description="Partial convolutions in the elan backbone.")
    attention: Literal["none", "ca", "se", "cbam", "eca"] = Field(
        default="ca", description="Attention on the backbone's output; ca is coordinate attention."
    )
    box_loss: Literal["ciou", "siou"] = Field(default="siou", description="The loss on boxes.")
    activation: Literal["leaky-relu", "silu"] = Field(
        default="leaky-relu", description="Of every convolution unit."
    )
    ota: bool = Field(
        default=False,
        description="Train only each box's cheapest anchors, as YOLOv7 does. It slows a short run.",
    )
    objectness_gain: float = Field(default=8.0, gt=0, le=100, description="Weight of the objectness loss.")
    crop: float = Field(
        default=0.6,
        ge=0.25,
        le=1,
        description="Train on windows of this share of `size`, at full resolution.",
    )

    @model_validator(mode="after")
    def _only_pretrained_stages_freeze(self) -> Self:
        if self.frozen and (self.backbone == "elan" or self.weights != "imagenet"):
            raise ValueError("frozen needs weights: imagenet, and a backbone other than elan")
        return self

    def build(self) -> "Network":
        from training.models.yolo.network import Yolo

        return Yolo(self)

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        scale = self.size / max(width, height)
        return max(2, round(width * scale)), max(2, round(height * scale))

    def padded_side(self, side: int) -> int:
        # Coarse steps leave few distinct shapes, and images of one shape run as one batch.
        step = STRIDE * math.ceil(self.size / 5 / STRIDE)
        return min(side + -side % step, _rounded_to_stride(self.size))

    @property
    def training_window(self) -> int:
        return _rounded_to_stride(self.size * self.crop)

    @property
    def magnifies_rounding(self) -> bool:
        """The light neck goes with a backbone of depthwise layers."""
        return self.neck == "light"


def _rounded_to_stride(side: float) -> int:
    return STRIDE * math.ceil(round(side) / STRIDE)
