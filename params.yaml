# Stokehold's settings, from the `quick` preset. Change any, then run `dvc repro`: only the
# stages that a change affects run again. A key left out takes its value in `quick`.

# What the synthetic dataset is made of.
plan:
  seed: 0                         # The same seed gives the same images. [0 or more]
  count: 720                      # Synthetic images of rendered rooms. [1 to 10000000]
  images_per_view: 12             # Fewer gives more rooms, at more rendering. [1 to 32]

# Fires, as Blender particle systems.
simulate:
  variants: 1                     # Simulations of each kind of fire, for each split. [1 to 32]
  particles: 9000                 # Live particles in a simulation. [500 to 200000]
  frames: 24                      # Frames kept, at 12 to a puff. [12 to 240]

# Engine rooms, traced once a view by Cycles.
render:
  size: 320                       # Image width in pixels. [64 to 4096]
  height: null                    # Image height in pixels; null mixes 4:3 and 16:9. [64 to 4096, or null]
  samples: 4                      # Cycles samples for each pixel of a plate. [1 to 1024]
  areas: [main-engine, generators, separators, boiler, pumps, switchboard]
                                  # Kinds of room, taken in turn.
                                  # [a list, each main-engine | generators | separators | boiler | pumps | switchboard]
  kinds: {}                       # The only kinds of fire and their weights, as {spray: 3, pool: 1}; {} is all.
  nuisances: {}                   # How many of each a room has, as {beacon: 3, crew: 0}; 1 is usual.
  distance_m: null                # From the camera to each fire. [a list of 2, each 1 to 30, or null]
  occlusion: null                 # Share of a typical flame that machinery hides, in rooms.
                                  # [a list of 2, each 0 to 0.8, or null]
  field_of_view_deg: [58.0, 92.0] # Horizontal, before the lens's zoom; over 120 needs fisheye.
                                  # [a list of 2, each 20 to 200]
  fisheye: false                  # An equidistant fisheye lens that fills the frame.
  mount_height_m: null            # Of the camera above the floor; null mixes CCTV mounts and hand height.
                                  # [a list of 2, each 0.5 to 15, or null]

# Fires put into rooms, and the camera.
compose:
  fire_share: 0.7                 # Share of images with flames. [0 to 1]
  flame_size: null                # A flame's height as a share of the picture's, where it has room.
                                  # [a list of 2, each 0.01 to 1, or null]
  smoke_share: 0.35               # Share of fires with a plume of smoke. [0 to 1]
  smoulder_share: 0.15            # Share of flameless images with a plume of smoke. [0 to 1]
  black_smoke_share: 0.65         # Share of fires' plumes that are black, not pale. [0 to 1]
  black_smoulder_share: 0.2       # The same for plumes without a flame. [0 to 1]
  haze_share: 0.25                # Share of images with haze filling the room. [0 to 1]
  steam_share: 0.08               # Share of images with steam, where a second ignition point is in sight. [0 to 1]
  sodium_share: 0.14              # Share of lit rooms whose lamps are sodium. [0 to 1]
  welding_share: 0.5              # Share of hot work that is welding, not grinding. [0 to 1]
  lighting:                       # How often each state of the lights is drawn.
    blackout: 0.08
    emergency: 0.12
    full: 0.5
    partial: 0.3
  per_photograph: 4               # Images made from each background photograph. [0 to 32]
  camera:                         # Faults of the simulated camera.
    noise: 1.0                    # Sensor noise; 1 is ordinary CCTV. [0 to 5]
    blur: 1.0                     # Softness; 1 is ordinary CCTV. [0 to 5]
    lowest_quality: 35            # JPEG quality is drawn from this to 95. [5 to 95]
    monochrome: 0.15              # Share of dark images taken in night monochrome. [0 to 1]
    time_stamps: 0.5              # Share of images with on-screen text. [0 to 1]
    zoom: 0.6                     # The most that a picture is enlarged by; 0 is none. [0 to 2]
    roll: 1.0                     # How far from level it hangs; 1 is ordinary CCTV. [0 to 5]
    barrel_share: 0.6             # Share of images with barrel distortion. [0 to 1]
    barrel: [0.0, 0.25]           # How much that enlarges the middle of the picture. [a list of 2, each 0 to 1]
    mirrored: 0.5                 # Share of images with left and right exchanged. [0 to 1]
    squeezed: 0.3                 # Share of images squeezed into too narrow a frame. [0 to 1]
    infrared_leak: 0.18           # Share of images in which infrared turns fire pink. [0 to 1]
    glare: 1.0                    # Light scattered by the dome; 1 is ordinary CCTV. [0 to 3]
    vignetting: 1.0               # Dark corners; 1 is ordinary CCTV. [0 to 2]

# Real data, as `stokehold add` records it.
sources: {}

# Synthetic and real images merged and split.
curate:
  duplicate_similarity: 0.5       # Correlation of aligned detail from which two images are near duplicates. [0.3 to 1]
  folds: null                     # K-fold: cut the real training and validation groups into this many.
                                  # [2 to 20, or null]
  fold: 0                         # The fold that validates, counted from 0. [0 or more]
  balance:                        # The make-up of the training split.
    fire_share: null              # Share of images with fire; null leaves it as it is. [above 0, below 1, or null]
    synthetic_share: null         # Share of synthetic images; null leaves it as it is. [above 0, below 1, or null]
    flame_sizes: false            # Equal numbers of images with small, medium and large flames.
    method: repeat                # Repeat images of the scarce kinds, or drop images of the plentiful ones.
                                  # [repeat | drop]
    max_repeats: 10               # Most times that one image is used. [1 to 100]

# Variations of the training images.
augment:
  copies: 0                       # Augmented copies stored of each image; 0 augments while training instead. [0 to 20]
  seed: 0                         # Seed of the stored copies. [0 or more]
  horizontal_flip: 0.5            # Chance of a left-right flip. [0 to 1]
  vertical_flip: 0.0              # Chance of a top-bottom flip. [0 to 1]
  quarter_turn: 0.0               # Chance of a turn by 0, 90, 180 or 270 degrees. [0 to 1]
  rotation: 0.1                   # Chance of a small rotation. [0 to 1]
  rotation_degrees: 10.0          # Largest small rotation, either way. [0 to 45]
  brightness: 0.3                 # Chance of a change of brightness and contrast. [0 to 1]
  brightness_change: 0.2          # Largest relative change of either. [0 to 0.8]
  noise: 0.1                      # Chance of Gaussian noise. [0 to 1]
  noise_sigma: 0.04               # Largest deviation of the noise; white is 1. [0 to 0.5]
  cutout: 0.1                     # Chance of up to four black rectangles. [0 to 1]
  cutout_size: 0.12               # Largest side of one, as a share of the image's. [0.02 to 0.5]

# The detectors to train. Copy an entry under a new name to add one.
models:
  yolo:                           # YOLOv7-tiny. The default switches are the paper's improved model.
    kind: yolo                    # Which detector this is.
    size: 320                     # Side of the network's input in pixels; YOLO keeps the image's shape, the others
                                  # stretch it. [64 to 2048]
    steps: 1100                   # Optimizer steps. Ignored when `epochs` is set. [1 to 10000000]
    epochs: null                  # Passes over the training images. [1 to 10000, or null]
    batch: 16                     # Images per step, over all processes together. [2 to 4096]
    optimizer: muon               # sgd has Nesterov momentum; muon orthogonalises each update, which suits a short run.
                                  # [sgd | adamw | muon]
    learning_rate: 0.002          # Peak learning rate: a linear warm-up to it, then a cosine down to 1% of it.
                                  # [above 0, up to 1]
    weight_decay: 0.05            # Weight decay, on weights only. [0 to 1]
    validations: 3                # How many times the validation split is scored. The best weights are kept.
                                  # [1 to 10000]
    colour: 0.3                   # Random change of brightness and saturation. [0 to 0.9]
    redraws: 4                    # Times in a run that `augment` is applied anew to the cached images. [1 to 10000]
    cache_gb: 2.0                 # Memory for decoded images. A larger dataset passes through in parts.
                                  # [above 0, up to 1024]
    seed: 0                       # Seeds the weights, the order and the augmentation. [0 to 2147483648]
    classes: [fire]               # [fire], as in the papers, or [fire, smoke]. [a list, each fire | smoke]
    weights: imagenet-if-available
                                  # The backbone's starting weights. `imagenet` stops when they cannot be had.
                                  # [imagenet | imagenet-if-available | random]
    mosaic: 0.5                   # Share of training samples that are cut together from four images. [0 to 1]
    zoom: 1.5                     # Images are enlarged or shrunk by up to this factor. [1 to 4]
    stretch: 1.4                  # Their aspect ratio changes by up to this factor. [1 to 3]
    nms_iou: 0.45                 # Of two detections that overlap more than this, the weaker goes. [above 0, up to 1]
    backbone: elan                # elan is YOLOv7-tiny's own, and always starts from random weights.
                                  # [elan | mobilenet | mobilenet-small | ghostnet | shufflenet]
    frozen: 0                     # Leading stages of an ImageNet backbone that keep their weights. It speeds training.
                                  # [0 to 7]
    neck: elan                    # elan is YOLOv7-tiny's own; light is a small pyramid with shared layers.
                                  # [elan | light]
    pconv: true                   # Partial convolutions in the elan backbone.
    attention: ca                 # Attention on the backbone's output; ca is coordinate attention.
                                  # [none | ca | se | cbam | eca]
    box_loss: siou                # The loss on boxes. [ciou | siou]
    activation: leaky-relu        # Of every convolution unit. [leaky-relu | silu]
    ota: false                    # Train only each box's cheapest anchors, as YOLOv7 does. It slows a short run.
    objectness_gain: 8.0          # Weight of the objectness loss. [above 0, up to 100]
    crop: 0.6                     # Train on windows of this share of `size`, at full resolution. [0.25 to 1]
  ssd:                            # SSD. The default switches are the paper's improved model.
    kind: ssd                     # Which detector this is.
    size: 128                     # Side of the network's input in pixels; YOLO keeps the image's shape, the others
                                  # stretch it. [64 to 2048]
    steps: 160                    # Optimizer steps. Ignored when `epochs` is set. [1 to 10000000]
    epochs: null                  # Passes over the training images. [1 to 10000, or null]
    batch: 8                      # Images per step, over all processes together. [2 to 4096]
    optimizer: adamw              # sgd has Nesterov momentum; muon orthogonalises each update, which suits a short run.
                                  # [sgd | adamw | muon]
    learning_rate: 0.001          # Peak learning rate: a linear warm-up to it, then a cosine down to 1% of it.
                                  # [above 0, up to 1]
    weight_decay: 0.05            # Weight decay, on weights only. [0 to 1]
    validations: 1                # How many times the validation split is scored. The best weights are kept.
                                  # [1 to 10000]
    colour: 0.3                   # Random change of brightness and saturation. [0 to 0.9]
    redraws: 4                    # Times in a run that `augment` is applied anew to the cached images. [1 to 10000]
    cache_gb: 2.0                 # Memory for decoded images. A larger dataset passes through in parts.
                                  # [above 0, up to 1024]
    seed: 0                       # Seeds the weights, the order and the augmentation. [0 to 2147483648]
    classes: [fire]               # [fire], as in the papers, or [fire, smoke]. [a list, each fire | smoke]
    weights: imagenet-if-available
                                  # The backbone's starting weights. `imagenet` stops when they cannot be had.
                                  # [imagenet | imagenet-if-available | random]
    mosaic: 0.0                   # Share of training samples that are cut together from four images. [0 to 1]
    zoom: 1.5                     # Images are enlarged or shrunk by up to this factor. [1 to 4]
    stretch: 1.4                  # Their aspect ratio changes by up to this factor. [1 to 3]
    nms_iou: 0.45                 # Of two detections that overlap more than this, the weaker goes. [above 0, up to 1]
    backbone: resnet50-spd        # vgg16 is the original. [vgg16 | resnet50-spd]
    fusion: true                  # Join each prediction map with the finer one before it.
    aam: true                     # The adaptive attention module on each prediction map.
  cnn-svm:                        # A fire or no-fire classifier: a small CNN whose 256 features go to an SVM.
    kind: cnn-svm                 # Which detector this is.
    size: 128                     # Side of the network's input in pixels; YOLO keeps the image's shape, the others
                                  # stretch it. [64 to 2048]
    steps: 200                    # Optimizer steps. Ignored when `epochs` is set. [1 to 10000000]
    epochs: null                  # Passes over the training images. [1 to 10000, or null]
    batch: 32                     # Images per step, over all processes together. [2 to 4096]
    optimizer: adamw              # sgd has Nesterov momentum; muon orthogonalises each update, which suits a short run.
                                  # [sgd | adamw | muon]
    learning_rate: 0.002          # Peak learning rate: a linear warm-up to it, then a cosine down to 1% of it.
                                  # [above 0, up to 1]
    weight_decay: 0.05            # Weight decay, on weights only. [0 to 1]
    validations: 10               # How many times the validation split is scored. The best weights are kept.
                                  # [1 to 10000]
    colour: 0.3                   # Random change of brightness and saturation. [0 to 0.9]
    redraws: 4                    # Times in a run that `augment` is applied anew to the cached images. [1 to 10000]
    cache_gb: 2.0                 # Memory for decoded images. A larger dataset passes through in parts.
                                  # [above 0, up to 1024]
    seed: 0                       # Seeds the weights, the order and the augmentation. [0 to 2147483648]
    svm: best                     # The SVM's kernel; best chooses on validation, none keeps the CNN's own output.
                                  # [best | linear | rbf | none]
    patience: 4                   # Stop after this many validations without a lower loss. [1 to 10000]

# How the detectors are scored.
evaluate:
  false_alarm_rate: 0.01          # Share of no-fire images flagged, at which fire images are counted.
                                  # [above 0, up to 0.5]
  resamples: 500                  # Bootstrap resamples of the groups. [20 to 100000]
  examples: 6                     # Worst misses and false alarms kept per source. [0 to 100]
  heatmaps: 4                     # Grad-CAM pictures per source. [0 to 100]

# Synthetic clips, on which alarms are scored.
film:
  count: 8                        # Clips, filmed in the test split's rooms. [0 to 100000]
  seconds: 14.0                   # The length of each. [1 to 3600]
  fps: 5                          # Frames a second. [1 to 60]
  fire_share: 0.5                 # Share of clips in which a fire starts. [0 to 1]
  hand_held_share: 0.2            # Share of clips in which the camera shakes. [0 to 1]

# When detections on video raise an alarm.
watch:
  looks_per_s: 5.0                # Frames judged each second, at most. [1 to 10]
  window_s: 2.5                   # How far back evidence is gathered. [1 to 10]
  support: 0.1                    # A track's least mean score in the window, as a share of the model's threshold.
                                  # [above 0, up to 5]
  flicker: 0.75                   # Least flicker in grey levels, for a mean score at the threshold; 0 lets lamps alarm.
                                  # [0 to 255]
  hold_s: 1.4                     # How long mean score and flicker must hold before a fire alarm. [0 to 600]
  smoke_hold_s: 5.0               # The same for smoke, with a model of it. [0 to 600]
  clear_s: 30.0                   # An alarm clears after so long with no sign. [1 to 3600]
  offline_s: 5.0                  # A camera is offline after so long silent. [1 to 600]
  frozen_s: 10.0                  # And frozen after so long with no new frame. [1 to 3600]
  blind_s: 3.0                    # And blind after so long covered, dark, blurred or turned. [1 to 600]
  turned_s: 600.0                 # A turned camera's new aim is accepted after so long, unless an alarm stands.
                                  # [0 to 10000000]
  status_s: 60.0                  # Time between a camera's status events. [1 to 3600]
