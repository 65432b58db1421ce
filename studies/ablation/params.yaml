# The baseline's recipe and scoring. Each pair makes one change, and keeps the changes above it.
seeds: [0, 1, 2]
arms:
  linear:
    schedule: linear
    network: {style: classic, patch: 1, widths: [16, 32, 32], groups: 8, attention: [7], dense: 0}
  cosine:
    schedule: cosine
    network: {style: classic, patch: 1, widths: [16, 32, 32], groups: 8, attention: [7], dense: 0}
  linear_lean: {schedule: linear}
  cosine_lean: {schedule: cosine}
  linear_no_ema: {schedule: linear, train: {ema: 0}}
  cosine_no_ema: {schedule: cosine, train: {ema: 0}}
  linear_weighted: {schedule: linear, train: {ema: 0, weighting: sigmoid}}
  cosine_weighted: {schedule: cosine, train: {ema: 0, weighting: sigmoid}}
  linear_v: {schedule: linear, target: v, train: {ema: 0, weighting: sigmoid}}
  cosine_v: {schedule: cosine, target: v, train: {ema: 0, weighting: sigmoid}}
  # The first pair's models, each sampled on the other's grid.
  linear_crossed:
    schedule: linear
    network: {style: classic, patch: 1, widths: [16, 32, 32], groups: 8, attention: [7], dense: 0}
    sample: {grid: cosine}
  cosine_crossed:
    schedule: cosine
    network: {style: classic, patch: 1, widths: [16, 32, 32], groups: 8, attention: [7], dense: 0}
    sample: {grid: linear}
against:
  cosine_lean: linear_lean
  cosine_no_ema: linear_no_ema
  cosine_weighted: linear_weighted
  cosine_v: linear_v
  linear_crossed: linear
  cosine_crossed: cosine

target: eps
train:
  steps: 1000
  batch_size: 64
  weighting: none
  optimizer: adamw
  lr: 0.0003
  weight_decay: 0.01
  warmup_steps: 0
  cooldown: 0
  ema: 0.995
  ema_warmup: false
sample: {n: 256}
features: {judges: [published, pooled, conv]}
