# Digits thresholded at half intensity: four processes, and two ways to pace the masking.
seeds: [100, 101, 102, 103, 104, 105, 106, 107]
arms:
  absorbing: {}
  uniform: {forward_process: {name: uniform}}
  sedd: {forward_process: {name: sedd}}
  blocks: {forward_process: {name: block_absorbing}}
  cosine: {schedule: cosine_keep}

schedule: log_linear
forward_process: {name: absorbing}
network: {widths: auto}
train: {steps: 1300, batches: stratified, cooldown_power: auto}
sample: {n: 4096, steps: 100}
