"""The dataset: its record type and store, formats, duplicates, splits, balance and augmentation."""

import os

# Albumentations asks a server for its newest version on import unless this is set first.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
