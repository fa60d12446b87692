#!/bin/sh
# Makes the ready model as WORKSPACE/models/ready.safetensors. README.md beside this file describes the sources.
set -eu
if [ $# -ne 4 ]; then
    echo "usage: make.sh WORKSPACE HOT_FIRE NO_FIRE GENGYANLEI" >&2
    exit 2
fi
recipe=$(realpath "$(dirname "$0")") hot_fire=$(realpath "$2") no_fire=$(realpath "$3") gengyanlei=$(realpath "$4")

stokehold init "$1"
cd "$1"
cp "$recipe/params.yaml" .
stokehold add "$hot_fire" --name fire-smoke-yolo --licence "Public domain" \
    --credit "Roboflow Universe, hot-fire/hot-fire, version 9"
stokehold add "$no_fire" --name no-fire --role background --licence "MIT and CC0" \
    --credit "CAIR Fire-Detection-Image-Dataset (J. Sharma); MakeML Hard Hat Workers"
# It is for academic use only. As a test source it is never trained on, and nor are its duplicates in the others.
stokehold add "$gengyanlei" --name web-fire-voc --role test --licence "Academic use only" \
    --credit "gengyanlei/fire-smoke-detect-yolov4 on GitHub"
dvc repro evaluate@ready
