# Linear against cosine on a `diffusers` U-Net, by the quick recipe. The digits are halved to keep
# it cheap. Size can change the best schedule, so the lean network is run at this size too.
seeds: [100, 101, 102, 103, 104, 105]
arms:
  linear_unet: {schedule: linear}
  cosine_unet: {schedule: cosine}
  linear_lean: {schedule: linear, network: {style: lean, widths: auto}}
  cosine_lean: {schedule: cosine, network: {style: lean, widths: auto}}
against: {cosine_unet: linear_unet, cosine_lean: linear_lean}

data: {size: 14}
network:
  style: diffusers
  block_out_channels: [16, 32]
  layers_per_block: 1
  down_block_types: [DownBlock2D, DownBlock2D]
  norm_num_groups: 8
train: {steps: 300, batches: stratified, cooldown_power: auto}
sample: {n: 2048, sampler: fast, steps: 16}
