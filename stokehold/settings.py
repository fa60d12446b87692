"""All of params.yaml as one typed object, its presets, and what to say when it is wrong."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, StringConstraints, ValidationError, field_validator
from ruamel.yaml import YAML, YAMLError

import curation.settings
import generators.settings
import training.settings
from curation.settings import AugmentSettings, CurateSettings, SourceSettings
from generators.settings import ComposeSettings, FilmSettings, PlanSettings, RenderSettings, SimulateSettings
from stokehold.schema import Schema
from stokehold_core.errors import UserError
from stokehold_core.section import Section
from surveillance.settings import WatchSettings
from training.settings import EvaluateSettings, ModelSettings

PARAMS = "params.yaml"
MAX_BYTES = 1 << 20

# A name becomes a folder, part of a DVC stage's name and a word of a shell command.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=100)]


class Settings(Section):
    plan: PlanSettings = Field(PlanSettings(), description="What the synthetic dataset is made of.")
    simulate: SimulateSettings = Field(SimulateSettings(), description="Fires, as Blender particle systems.")
    render: RenderSettings = Field(
        RenderSettings(), description="Engine rooms, traced once a view by Cycles."
    )
    compose: ComposeSettings = Field(ComposeSettings(), description="Fires put into rooms, and the camera.")
    sources: dict[Name, SourceSettings] = Field({}, description="Real data, as `stokehold add` records it.")
    curate: CurateSettings = Field(
        CurateSettings(), description="Synthetic and real images merged and split."
    )
    augment: AugmentSettings = Field(AugmentSettings(), description="Variations of the training images.")
    models: dict[Name, ModelSettings] = Field(
        min_length=1, description="The detectors to train. Copy an entry under a new name to add one."
    )
    evaluate: EvaluateSettings = Field(EvaluateSettings(), description="How the detectors are scored.")
    film: FilmSettings = Field(FilmSettings(), description="Synthetic clips, on which alarms are scored.")
    watch: WatchSettings = Field(WatchSettings(), description="When detections on video raise an alarm.")

    @field_validator("sources", "models")
    @classmethod
    def _names_differ(cls, entries: dict[str, Any]) -> dict[str, Any]:
        if len({name.lower() for name in entries}) < len(entries):
            raise ValueError("two names differ only in letter case, which many disks cannot tell apart")
        return entries


def preset(name: str) -> Settings:
    """The defaults, which are `quick`, with each package's overrides for the preset."""
    values: dict[str, Any] = {
        "models": {key: model.model_dump() for key, model in training.settings.MODELS.items()}
    }
    for package in (generators.settings, curation.settings, training.settings):
        values = _merged(values, package.PRESETS.get(name, {}))
    return Settings.model_validate(values)


def read(path: Path, defaults: Mapping[str, Any] | None = None) -> Settings:
    """`defaults` stand in for sections that the file leaves out."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{PARAMS} is larger than {MAX_BYTES >> 20} MB, which no settings need")
    try:
        return parse(path.read_text(encoding="utf-8-sig"), defaults)
    except UnicodeError:
        raise UserError(f"{PARAMS} is not UTF-8 text: save it again as UTF-8") from None


def parse(text: str, defaults: Mapping[str, Any] | None = None) -> Settings:
    """Read settings as DVC does, by YAML 1.2, so that both see the same values."""
    try:
        values = YAML(typ="safe").load(text)
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise UserError(f"{PARAMS}{where}: not valid YAML: {getattr(error, 'problem', error)}") from None
    if not isinstance(values, dict):
        raise UserError(f"{PARAMS} holds no settings: `stokehold params` prints the defaults")
    values = {**(defaults or {}), **values}
    # DVC cannot loop over an empty value, so `sources:` needs its {}; any other section may be left bare.
    if values.get("sources", {}) is None:
        raise UserError(f"{PARAMS}: sources is bare: with no source, write `sources: {{}}`")
    try:
        return Settings.model_validate({key: {} if value is None else value for key, value in values.items()})
    except ValidationError as error:
        faults = map(Schema(Settings).explain, error.errors()[:3])
        raise UserError(f"{PARAMS}: {'. '.join(faults)}") from None


def _merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    return dict(base) | {
        key: _merged(base[key], value) if isinstance(value, dict) and key in base else value
        for key, value in overrides.items()
    }
