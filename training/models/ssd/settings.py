"""The settings of `kind: ssd`."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from training.models.settings import (
    ABOUT_BATCH,
    ABOUT_MOSAIC,
    ABOUT_RATE,
    ABOUT_SIZE,
    ABOUT_STEPS,
    ABOUT_VALIDATIONS,
    BoxSettings,
)

if TYPE_CHECKING:
    from training.models.network import Network


class SsdSettings(BoxSettings):
    """SSD. The default switches are the paper's improved model."""

    kind: Literal["ssd"] = Field(default="ssd", description="Which detector this is.")
    backbone: Literal["vgg16", "resnet50-spd"] = Field(
        default="resnet50-spd", description="vgg16 is the original."
    )
    fusion: bool = Field(default=True, description="Join each prediction map with the finer one before it.")
    aam: bool = Field(default=True, description="The adaptive attention module on each prediction map.")
    size: int = Field(default=128, ge=64, le=2048, description=ABOUT_SIZE)
    steps: int = Field(default=160, ge=1, le=10_000_000, description=ABOUT_STEPS)
    batch: int = Field(default=8, ge=2, le=4096, description=ABOUT_BATCH)
    learning_rate: float = Field(default=0.001, gt=0, le=1, description=ABOUT_RATE)
    validations: int = Field(default=1, ge=1, le=10_000, description=ABOUT_VALIDATIONS)
    mosaic: float = Field(default=0.0, ge=0, le=1, description=ABOUT_MOSAIC)

    def build(self) -> "Network":
        from training.models.ssd.network import Ssd

        return Ssd(self)
