# The pipeline. Run it with `dvc repro`; its settings are in params.yaml.
stages:
  check:
    desc: Refuse wrong settings before any work starts, and fingerprint the code of each stage.
    cmd: stokehold stage check
    deps:
      - params.yaml
    outs:
      # Links to the installed packages, through which DVC sees an edit or an upgrade.
      # If DVC cannot find one, because its environment is gone, run `stokehold doctor`.
      - .stokehold/code/blender_scenes: &link {cache: false, persist: true}
      - .stokehold/code/curation: *link
      - .stokehold/code/generators: *link
      - .stokehold/code/stokehold: *link
      - .stokehold/code/surveillance: *link
      - .stokehold/code/training: *link
      - .stokehold/fingerprints: &local {cache: false}
      # Folders that later stages depend on, and that may be empty.
      - data/ingested/.keep: *local
      - data/scene/.keep: *local
      - data/sources/.keep: *local

  simulate:
    desc: Fires, as Blender particle systems.
    cmd: stokehold stage simulate
    params: [plan, simulate]
    deps:
      - .stokehold/fingerprints/simulate
    outs:
      - data/simulations: &resumable {persist: true}

  render:
    desc: Engine rooms, traced once a view by Cycles.
    cmd: stokehold stage render
    params: [plan, render]
    deps:
      - .stokehold/fingerprints/render
      - data/scene
    outs:
      - data/plates: *resumable

  ingest:
    foreach: ${sources}
    do:
      desc: One real source, read into our format.
      cmd: stokehold stage ingest ${key}
      params:
        - sources.${key}
      deps:
        - .stokehold/fingerprints/ingest
        - data/sources/${key}
      outs:
        - data/ingested/${key}

  backgrounds:
    desc: A digest of the background sources alone, so that no other source makes `compose` run.
    cmd: stokehold stage backgrounds
    params: [sources]
    deps:
      - .stokehold/fingerprints/backgrounds
      - data/ingested
    outs:
      - .stokehold/backgrounds.json: *local

  compose:
    desc: Fires put into rooms and photographs, seen through a camera, and labelled.
    cmd: stokehold stage compose
    params: [plan, compose]
    deps:
      - .stokehold/fingerprints/compose
      - .stokehold/backgrounds.json
      - data/simulations
      - data/plates
    outs:
      - data/synthetic: *resumable

  film:
    desc: Clips of the test split's rooms, with fires that start at a known time, beacons, hot work and crew.
    cmd: stokehold stage film
    params: [plan, film]
    deps:
      - .stokehold/fingerprints/film
      - data/simulations
      - data/plates
    outs:
      - data/footage: *resumable

  curate:
    desc: Synthetic and real images merged, corrected by review, freed of duplicates and split.
    cmd: stokehold stage curate
    params: [sources, curate]
    deps:
      - .stokehold/fingerprints/curate
      - data/synthetic
      - data/ingested
      - review/decisions.jsonl
    outs:
      - data/curated
      - data/splits.csv: {cache: false, persist: true}
      - reports/dataset-card.md
      - reports/dataset-card.png

  augment:
    desc: Stored variations of the training images, when the settings ask for any.
    cmd: stokehold stage augment
    params: [augment]
    deps:
      - .stokehold/fingerprints/augment
      - data/curated
    outs:
      - data/augmented

  train:
    foreach: ${models}
    do:
      desc: One detector.
      cmd: stokehold stage train ${key}
      params:
        - models.${key}
        - augment
      deps:
        - .stokehold/fingerprints/train
        - data/curated
        - data/augmented
      outs:
        - models/${key}.safetensors
        - reports/training/${key}/summary.json
      metrics:
        - reports/training/${key}/metrics.json
      plots:
        - reports/training/${key}/plots: {x: step}

  predict:
    foreach: ${models}
    do:
      desc: Its detections on the validation and test splits.
      cmd: stokehold stage predict ${key}
      deps:
        - .stokehold/fingerprints/predict
        - models/${key}.safetensors
        - data/curated
      outs:
        - predictions/${key}.json

  export:
    foreach: ${models}
    do:
      desc: The model as ONNX, and whether it keeps its accuracy in 8-bit integers.
      cmd: stokehold stage export ${key}
      deps:
        - .stokehold/fingerprints/export
        - models/${key}.safetensors
        - data/curated
      outs:
        - models/${key}.onnx
        - models/${key}.int8.json

  evaluate:
    foreach: ${models}
    do:
      desc: Its scores on each test source.
      cmd: stokehold stage evaluate ${key}
      params: [evaluate]
      deps:
        - .stokehold/fingerprints/evaluate
        - models/${key}.safetensors
        - predictions/${key}.json
        - data/curated
      outs:
        - reports/evaluation/${key}
      metrics:
        - reports/scores/${key}.json

  alarms:
    foreach: ${models}
    do:
      desc: Its alarms on the synthetic clips, and on those of each real test source.
      cmd: stokehold stage alarms ${key}
      params: [sources, watch]
      deps:
        - .stokehold/fingerprints/alarms
        - models/${key}.safetensors
        - models/${key}.int8.json
        - data/footage
        - data/sources
      outs:
        - reports/alarms/${key}
      metrics:
        - reports/alarms/${key}.json

  report:
    desc: One page that opens offline.
    cmd: stokehold stage report
    params: [models]
    deps:
      - .stokehold/fingerprints/report
      - data/curated
      - reports/training
      - reports/evaluation
      - reports/alarms
    outs:
      - reports/index.html
