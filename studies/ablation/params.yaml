# The baseline's training and scoring, on the lean network. Each pair keeps the changes above it.
seeds: [0, 1, 2]
arms:
  linear: {schedule: linear}
  cosine: {schedule: cosine}
  linear_no_ema: {schedule: linear, train: {ema: 0}}
  cosine_no_ema: {schedule: cosine, train: {ema: 0}}
  linear_weighted: {schedule: linear, train: {ema: 0, weighting: sigmoid}}
  cosine_weighted: {schedule: cosine, train: {ema: 0, weighting: sigmoid}}
  linear_v: {schedule: linear, target: v, train: {ema: 0, weighting: sigmoid}}
  cosine_v: {schedule: cosine, target: v, train: {ema: 0, weighting: sigmoid}}
  # The first pair's models, each sampled on the other's grid.
  linear_crossed: {schedule: linear, sample: {grid: cosine}}
  cosine_crossed: {schedule: cosine, sample: {grid: linear}}
against:
  cosine: linear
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
data: {path: ../../data/mnist}
compute: {reuse: ../../.scratch/trainings}
