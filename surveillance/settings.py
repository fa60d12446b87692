"""The section of params.yaml that watching owns. The alarm's defaults were chosen on synthetic clips."""

from pydantic import Field

from stokehold_core.section import Section


class WatchSettings(Section):
    looks_per_s: float = Field(default=5, ge=1, le=10, description="Frames judged each second, at most")
    window_s: float = Field(default=2.5, ge=1, le=10, description="How far back evidence is gathered")
    support: float = Field(
        default=0.1,
        gt=0,
        le=5,
        description="A track's least mean score in the window, as a share of the model's threshold",
    )
    flicker: float = Field(
        default=0.75,
        ge=0,
        le=255,
        description="Least flicker in grey levels, for a mean score at the threshold; 0 lets lamps alarm",
    )
    hold_s: float = Field(
        default=1.4, ge=0, le=600, description="How long mean score and flicker must hold before a fire alarm"
    )
    smoke_hold_s: float = Field(default=5, ge=0, le=600, description="The same for smoke, with a model of it")
    clear_s: float = Field(
        default=30, ge=1, le=3600, description="An alarm clears after so long with no sign"
    )
    offline_s: float = Field(default=5, ge=1, le=600, description="A camera is offline after so long silent")
    frozen_s: float = Field(
        default=10, ge=1, le=3600, description="And frozen after so long with no new frame"
    )
    blind_s: float = Field(
        default=3, ge=1, le=600, description="And blind after so long covered, dark, blurred or turned"
    )
    turned_s: float = Field(
        default=600,
        ge=0,
        le=1e7,
        description="A turned camera's new aim is accepted after so long, unless an alarm stands",
    )
    status_s: float = Field(default=60, ge=1, le=3600, description="Time between a camera's status events")
