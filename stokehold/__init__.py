"""Synthetic engine-room fires, curated with real ones, to train fire detectors."""

import os

# Libraries read these as they are imported, and worker processes inherit them.
os.environ.update(
    DVC_NO_ANALYTICS="1",
    FIFTYONE_DO_NOT_TRACK="true",
    HF_HUB_DISABLE_TELEMETRY="1",
    NO_ALBUMENTATIONS_UPDATE="1",
    ORT_DISABLE_TELEMETRY="1",
)
