"""Running a model on images: in PyTorch while it is trained and scored, and by the fast engines in use."""

import os

# OpenVINO reports its every import unless this is set first. pip installs the reporter; the lock does not.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
