"""A trained model as an ONNX graph, and the engines that run it fast."""

import os

# OpenVINO reports its every import unless this is set first. pip installs the reporter; the lock does not.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
