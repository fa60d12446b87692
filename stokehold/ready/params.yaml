# The settings that make the ready model; make.sh uses them. A key left out takes its value in `quick`.
plan: {count: 4000, images_per_view: 32}
simulate: {}
render: {size: 416}
compose: {per_photograph: 12}
sources: {}
curate:
  balance: {synthetic_share: 0.7}
augment: {}
models:
  ready:
    kind: yolo
    backbone: mobilenet
    neck: light
    weights: imagenet
    frozen: 1
    size: 384
    crop: 0.58
    zoom: 1.6
    stretch: 1.8
    colour: 0.4
    objectness_gain: 12
    steps: 5400
    batch: 24
    learning_rate: 0.003
    validations: 1
    redraws: 3
    cache_gb: 2.5
evaluate: {}
film: {}
watch: {}
