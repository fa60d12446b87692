"""The settings that all kinds of model share, and what each kind must say of itself without PyTorch."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import Field, model_validator

from stokehold_core.section import Section

if TYPE_CHECKING:
    from training.models.network import Network

Optimizer = Literal["sgd", "adamw", "muon"]
Weights = Literal["imagenet", "imagenet-if-available", "random"]

ABOUT_SIZE = "Side of the network's input in pixels; YOLO keeps the image's shape, the others stretch it."
ABOUT_STEPS = "Optimizer steps. Ignored when `epochs` is set."
ABOUT_BATCH = "Images per step, over all processes together."
ABOUT_OPTIMIZER = "sgd has Nesterov momentum; muon orthogonalises each update, which suits a short run."
ABOUT_RATE = "Peak learning rate: a linear warm-up to it, then a cosine down to 1% of it."
_DECAY = "Weight decay, on weights only."
ABOUT_VALIDATIONS = "How many times the validation split is scored. The best weights are kept."
_WEIGHTS = "The backbone's starting weights. `imagenet` stops when they cannot be had."
ABOUT_MOSAIC = "Share of training samples that are cut together from four images."


class TrainSettings(Section):
    """What the one trainer needs to know of any model."""

    draws_boxes: ClassVar[bool] = False
    # Whether the network takes images of any shape. If not, they are stretched to a square.
    keeps_shape: ClassVar[bool] = False

    size: int = Field(default=320, ge=64, le=2048, description=ABOUT_SIZE)
    steps: int = Field(default=1100, ge=1, le=10_000_000, description=ABOUT_STEPS)
    epochs: int | None = Field(default=None, ge=1, le=10_000, description="Passes over the training images.")
    batch: int = Field(default=16, ge=2, le=4096, description=ABOUT_BATCH)
    optimizer: Optimizer = Field(default="adamw", description=ABOUT_OPTIMIZER)
    learning_rate: float = Field(default=0.002, gt=0, le=1, description=ABOUT_RATE)
    weight_decay: float = Field(default=0.05, ge=0, le=1, description=_DECAY)
    validations: int = Field(default=3, ge=1, le=10_000, description=ABOUT_VALIDATIONS)
    colour: float = Field(
        default=0.3, ge=0, le=0.9, description="Random change of brightness and saturation."
    )
    redraws: int = Field(
        default=4,
        ge=1,
        le=10_000,
        description="Times in a run that `augment` is applied anew to the cached images.",
    )
    cache_gb: float = Field(
        default=2.0,
        gt=0,
        le=1024,
        description="Memory for decoded images. A larger dataset passes through in parts.",
    )
    seed: int = Field(
        default=0, ge=0, le=2**31, description="Seeds the weights, the order and the augmentation."
    )

    @abstractmethod
    def build(self) -> "Network":
        """The network with random weights. Import it here, so that reading settings loads no PyTorch."""

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        """What an image of that size is resized to."""
        return self.size, self.size

    def padded_side(self, side: int) -> int:
        """The side that the network takes for one of a resized image."""
        return side

    @property
    def training_window(self) -> int:
        """The side of the square samples that the network trains on."""
        return self.size

    @property
    def geometry(self) -> tuple[float, float, float]:
        """Training's mosaic, zoom and stretch. Under a label of the whole image, none may be cut away."""
        return 0, 1, 1

    @property
    def overlap_limit(self) -> float:
        """Of two detections with a higher IoU, the weaker goes."""
        return 1.0

    @property
    def magnifies_rounding(self) -> bool:
        """Whether bfloat16 and int8 cost the model more accuracy than their speed is worth."""
        return False

    def stops_early(self, validations_since_best: int) -> bool:
        return False


class BoxSettings(TrainSettings):
    """What the detectors that draw boxes share."""

    draws_boxes: ClassVar[bool] = True

    classes: tuple[Literal["fire", "smoke"], ...] = Field(
        default=("fire",), description="[fire], as in the papers, or [fire, smoke]."
    )
    weights: Weights = Field(default="imagenet-if-available", description=_WEIGHTS)
    mosaic: float = Field(default=0.5, ge=0, le=1, description=ABOUT_MOSAIC)
    zoom: float = Field(
        default=1.5, ge=1, le=4, description="Images are enlarged or shrunk by up to this factor."
    )
    stretch: float = Field(
        default=1.4, ge=1, le=3, description="Their aspect ratio changes by up to this factor."
    )

    nms_iou: float = Field(
        default=0.45,
        gt=0,
        le=1,
        description="Of two detections that overlap more than this, the weaker goes.",
    )

    @model_validator(mode="after")
    def _fire_comes_first(self) -> Self:
        if self.classes not in (("fire",), ("fire", "smoke")):
            raise ValueError("classes must be [fire] or [fire, smoke]")
        return self

    @property
    def geometry(self) -> tuple[float, float, float]:
        return self.mosaic, self.zoom, self.stretch

    @property
    def overlap_limit(self) -> float:
        return self.nms_iou
