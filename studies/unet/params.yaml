# Whether the ranking on MNIST carries from the lean network to a `diffusers` U-Net.
seeds: [100, 101, 102, 103, 104, 105, 106, 107]
arms:
  linear: {schedule: linear}
  cosine: {schedule: cosine}
  band: {schedule: {name: normal, mean: -0.8, width: 1.5}}  # As fitted to the lean network.

network:
  style: diffusers
  block_out_channels: [16, 32]
  layers_per_block: 1
  down_block_types: [DownBlock2D, DownBlock2D]
  norm_num_groups: 8
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
