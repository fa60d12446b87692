"""The `sources`, `curate` and `augment` sections of params.yaml."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from stokehold_core.section import Section

ClassName = Literal["fire", "smoke"]
Probability = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(gt=0, lt=1)]


class SourceSettings(Section):
    """How to read one real source under data/sources/."""

    role: Literal["train", "test", "background"] = Field(
        default="train",
        description="train: split 6:2:2; test: only evaluated on; background: fire is composed into it",
    )
    classes: list[str] | None = Field(
        default=None, description="Names of YOLO class numbers 0, 1, ..., in order"
    )
    rename: dict[str, Literal["fire", "smoke", "no-fire", "ignore"]] = Field(
        default={}, description="What the source's own class or folder names mean"
    )
    no_fire: bool = Field(default=False, description="Images that have no label show no fire")
    labelled: list[ClassName] | None = Field(
        default=None,
        description="Classes that the source labels completely; by default, those that it has boxes of",
    )
    frames_per_second: float = Field(
        default=1.0, gt=0, le=120, description="Frames sampled per second of video"
    )
    frames_per_clip: int = Field(
        default=100, ge=1, le=100_000, description="Most frames sampled from one clip"
    )
    licence: str | None = Field(default=None, description="The licence, as its publisher states it")
    credit: str | None = Field(default=None, description="Who made and labelled the source")


class BalanceSettings(Section):
    """The make-up of the training split. Validation and test are never balanced."""

    fire_share: Share | None = Field(
        default=None, description="Share of images with fire; null leaves it as it is"
    )
    synthetic_share: Share | None = Field(
        default=None, description="Share of synthetic images; null leaves it as it is"
    )
    flame_sizes: bool = Field(
        default=False, description="Equal numbers of images with small, medium and large flames"
    )
    method: Literal["repeat", "drop"] = Field(
        default="repeat",
        description="Repeat images of the scarce kinds, or drop images of the plentiful ones",
    )
    max_repeats: int = Field(default=10, ge=1, le=100, description="Most times that one image is used")


class CurateSettings(Section):
    """Duplicates, splits and balance."""

    duplicate_similarity: float = Field(
        default=0.5,
        ge=0.3,
        le=1,
        description="Correlation of aligned detail from which two images are near duplicates",
    )
    folds: int | None = Field(
        default=None,
        ge=2,
        le=20,
        description="K-fold: cut the real training and validation groups into this many",
    )
    fold: int = Field(default=0, ge=0, description="The fold that validates, counted from 0")
    balance: BalanceSettings = Field(
        default=BalanceSettings(), description="The make-up of the training split"
    )

    @model_validator(mode="after")
    def _fold_exists(self) -> Self:
        if self.fold >= (self.folds or 1):
            raise ValueError(f"fold {self.fold} needs folds of {self.fold + 1} or more")
        return self


class AugmentSettings(Section):
    """One definition of augmentation, for the training split only."""

    copies: int = Field(
        default=0,
        ge=0,
        le=20,
        description="Augmented copies stored of each image; 0 augments while training instead",
    )
    seed: int = Field(default=0, ge=0, description="Seed of the stored copies")
    horizontal_flip: Probability = Field(default=0.5, description="Chance of a left-right flip")
    vertical_flip: Probability = Field(default=0.0, description="Chance of a top-bottom flip")
    quarter_turn: Probability = Field(
        default=0.0, description="Chance of a turn by 0, 90, 180 or 270 degrees"
    )
    rotation: Probability = Field(default=0.1, description="Chance of a small rotation")
    rotation_degrees: float = Field(
        default=10.0, ge=0, le=45, description="Largest small rotation, either way"
    )
    brightness: Probability = Field(default=0.3, description="Chance of a change of brightness and contrast")
    brightness_change: float = Field(
        default=0.2, ge=0, le=0.8, description="Largest relative change of either"
    )
    noise: Probability = Field(default=0.1, description="Chance of Gaussian noise")
    noise_sigma: float = Field(
        default=0.04, ge=0, le=0.5, description="Largest deviation of the noise; white is 1"
    )
    cutout: Probability = Field(default=0.1, description="Chance of up to four black rectangles")
    cutout_size: float = Field(
        default=0.12, ge=0.02, le=0.5, description="Largest side of one, as a share of the image's"
    )

    @property
    def while_training(self) -> bool:
        """Whether the trainer augments; it does not when the copies are stored."""
        return self.copies == 0


PRESETS: dict[str, dict] = {
    "smoke": {},
    "paper": {"augment": {"quarter_turn": 0.25, "rotation": 0.3, "noise": 0.3, "cutout": 0.3}},
}
