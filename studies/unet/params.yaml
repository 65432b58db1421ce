# Whether cosine still leads on a `diffusers` U-Net, by the quick recipe.
seeds: [100, 101, 102, 103, 104, 105]
arms:
  linear: {schedule: linear}
  cosine: {schedule: cosine}

network:
  style: diffusers
  block_out_channels: [16, 32]
  layers_per_block: 1
  down_block_types: [DownBlock2D, DownBlock2D]
  norm_num_groups: 8
train: {steps: 300, batches: stratified, cooldown_power: auto}
sample: {n: 2048, sampler: fast, steps: 16}
