"""The `models` and `evaluate` sections of params.yaml. The defaults are the `quick` preset."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from curation.section import Section

Optimizer = Literal["sgd", "adamw", "muon"]
Weights = Literal["imagenet", "imagenet-if-available", "random"]

_SIZE = "Side of the network's input in pixels; YOLO keeps the image's shape, the others stretch it."
_STEPS = "Optimizer steps. Ignored when `epochs` is set."
_BATCH = "Images per step, over all processes together."
_OPTIMIZER = "sgd has Nesterov momentum; muon orthogonalises each update, which suits a short run."
_RATE = "Peak learning rate: a linear warm-up to it, then a cosine down to 1% of it."
_DECAY = "Weight decay, on weights only."
_VALIDATIONS = "How many times the validation split is scored. The best weights are kept."
_WEIGHTS = "The backbone's starting weights. `imagenet` stops when they cannot be had."
_MOSAIC = "Share of training samples that are cut together from four images."


class TrainSettings(Section):
    """What the one trainer needs to know of any model."""

    size: int = Field(default=320, ge=64, le=2048, description=_SIZE)
    steps: int = Field(default=1100, ge=1, le=10_000_000, description=_STEPS)
    epochs: int | None = Field(default=None, ge=1, le=10_000, description="Passes over the training images.")
    batch: int = Field(default=16, ge=2, le=4096, description=_BATCH)
    optimizer: Optimizer = Field(default="adamw", description=_OPTIMIZER)
    learning_rate: float = Field(default=0.002, gt=0, le=1, description=_RATE)
    weight_decay: float = Field(default=0.05, ge=0, le=1, description=_DECAY)
    validations: int = Field(default=3, ge=1, le=10_000, description=_VALIDATIONS)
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


class BoxSettings(TrainSettings):
    """What the two detectors that draw boxes share."""

    classes: tuple[Literal["fire", "smoke"], ...] = Field(
        default=("fire",), description="[fire], as in the papers, or [fire, smoke]."
    )
    weights: Weights = Field(default="imagenet-if-available", description=_WEIGHTS)
    mosaic: float = Field(default=0.5, ge=0, le=1, description=_MOSAIC)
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


class YoloSettings(BoxSettings):
    """YOLOv7-tiny. The default switches are the paper's improved model."""

    kind: Literal["yolo"] = Field(default="yolo", description="Which detector this is.")
    optimizer: Optimizer = Field(default="muon", description=_OPTIMIZER)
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


class SsdSettings(BoxSettings):
    """SSD. The default switches are the paper's improved model."""

    kind: Literal["ssd"] = Field(default="ssd", description="Which detector this is.")
    backbone: Literal["vgg16", "resnet50-spd"] = Field(
        default="resnet50-spd", description="vgg16 is the original."
    )
    fusion: bool = Field(default=True, description="Join each prediction map with the finer one before it.")
    aam: bool = Field(default=True, description="The adaptive attention module on each prediction map.")
    size: int = Field(default=128, ge=64, le=2048, description=_SIZE)
    steps: int = Field(default=160, ge=1, le=10_000_000, description=_STEPS)
    batch: int = Field(default=8, ge=2, le=4096, description=_BATCH)
    learning_rate: float = Field(default=0.001, gt=0, le=1, description=_RATE)
    validations: int = Field(default=1, ge=1, le=10_000, description=_VALIDATIONS)
    mosaic: float = Field(default=0.0, ge=0, le=1, description=_MOSAIC)


class CnnSvmSettings(TrainSettings):
    """A fire or no-fire classifier: a small CNN whose 256 features go to an SVM."""

    kind: Literal["cnn-svm"] = Field(default="cnn-svm", description="Which detector this is.")
    svm: Literal["best", "linear", "rbf", "none"] = Field(
        default="best",
        description="The SVM's kernel; best chooses on validation, none keeps the CNN's own output.",
    )
    patience: int = Field(
        default=4, ge=1, le=10_000, description="Stop after this many validations without a lower loss."
    )
    size: int = Field(default=128, ge=64, le=2048, description=_SIZE)
    steps: int = Field(default=200, ge=1, le=10_000_000, description=_STEPS)
    batch: int = Field(default=32, ge=2, le=4096, description=_BATCH)
    validations: int = Field(default=10, ge=1, le=10_000, description=_VALIDATIONS)

    @property
    def classes(self) -> tuple[str, ...]:
        return ("fire",)


ModelSettings = Annotated[YoloSettings | SsdSettings | CnnSvmSettings, Field(discriminator="kind")]


class EvaluateSettings(Section):
    """How predictions are scored."""

    false_alarm_rate: float = Field(
        default=0.01,
        gt=0,
        le=0.5,
        description="Share of no-fire images flagged, at which fire images are counted.",
    )
    resamples: int = Field(default=500, ge=20, le=100_000, description="Bootstrap resamples of the groups.")
    examples: int = Field(
        default=6, ge=0, le=100, description="Worst misses and false alarms kept per source."
    )
    heatmaps: int = Field(default=4, ge=0, le=100, description="Grad-CAM pictures per source.")


MODELS: dict[str, ModelSettings] = {"yolo": YoloSettings(), "ssd": SsdSettings(), "cnn-svm": CnnSvmSettings()}

_SMOKE = {"size": 64, "steps": 4, "batch": 4, "validations": 1, "redraws": 1}
_PAPER = {"weight_decay": 0.0005, "redraws": 20, "cache_gb": 12.0}

PRESETS: dict[str, dict[str, Any]] = {
    "smoke": {
        "models": {
            "yolo": {"kind": "yolo", **_SMOKE, "size": 96, "steps": 10, "crop": 1.0, "optimizer": "adamw"},
            "ssd": {"kind": "ssd", **_SMOKE, "steps": 2, "weights": "random"},
            "cnn-svm": {"kind": "cnn-svm", **_SMOKE},
        },
        "evaluate": {"resamples": 20, "examples": 2, "heatmaps": 1},
    },
    "paper": {
        "models": {
            "yolo": {
                "kind": "yolo",
                **_PAPER,
                "size": 640,
                "crop": 1.0,
                "epochs": 100,
                "batch": 32,
                "optimizer": "sgd",
                "learning_rate": 0.01,
                "mosaic": 1.0,
                "ota": True,
                "nms_iou": 0.65,
                "objectness_gain": 1.0,
                "validations": 20,
            },
            "ssd": {
                "kind": "ssd",
                **_PAPER,
                "size": 300,
                "epochs": 300,
                "batch": 16,
                "optimizer": "sgd",
                "learning_rate": 0.0005,
                "validations": 20,
            },
            "cnn-svm": {
                "kind": "cnn-svm",
                **_PAPER,
                "size": 224,
                "epochs": 40,
                "batch": 32,
                "optimizer": "adamw",
                "learning_rate": 0.001,
                "weight_decay": 0.0,
                "validations": 40,
            },
        },
        "evaluate": {"resamples": 2000},
    },
}
