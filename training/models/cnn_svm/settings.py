"""The settings of `kind: cnn-svm`."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from training.models.settings import ABOUT_BATCH, ABOUT_SIZE, ABOUT_STEPS, ABOUT_VALIDATIONS, TrainSettings

if TYPE_CHECKING:
    from training.models.network import Network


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
    size: int = Field(default=128, ge=64, le=2048, description=ABOUT_SIZE)
    steps: int = Field(default=200, ge=1, le=10_000_000, description=ABOUT_STEPS)
    batch: int = Field(default=32, ge=2, le=4096, description=ABOUT_BATCH)
    validations: int = Field(default=10, ge=1, le=10_000, description=ABOUT_VALIDATIONS)

    @property
    def classes(self) -> tuple[str, ...]:
        return ("fire",)

    def build(self) -> "Network":
        from training.models.cnn_svm.network import Cnn

        return Cnn(self)

    @property
    def magnifies_rounding(self) -> bool:
        """The SVM's kernel does."""
        return True

    def stops_early(self, validations_since_best: int) -> bool:
        return validations_since_best >= self.patience
