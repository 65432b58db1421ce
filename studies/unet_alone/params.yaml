# The pair that `unet` left undecided, alone and with many fresh seeds.
seeds: [200, 201, 202, 203, 204, 205, 206, 207, 208, 209, 210, 211, 212, 213, 214, 215]
arms:
  linear: {schedule: linear}
  cosine: {schedule: cosine}

data: {size: 14}
network:
  style: diffusers
  block_out_channels: [16, 32]
  layers_per_block: 1
  down_block_types: [DownBlock2D, DownBlock2D]
  norm_num_groups: 8
train: {steps: 300, batches: stratified, cooldown_power: auto}
sample: {n: 2048, sampler: fast, steps: 16}
