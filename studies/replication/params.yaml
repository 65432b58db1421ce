# The published baseline's network, training and scoring, over several seeds.
seeds: [0, 1, 2]
arms:
  linear: {schedule: linear}
  cosine: {schedule: cosine}

network:
  style: classic
  patch: 1
  widths: [16, 32, 32]
  groups: 8
  attention: [7]
  dense: 0
  embedding: 128
  zero_residuals: false
  told: step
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
compute: {precision: float32}
