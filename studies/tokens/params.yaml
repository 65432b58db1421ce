# Digits thresholded at half intensity: three processes, and two ways to pace the masking.
seeds: [100, 101, 102, 103]
arms:
  absorbing: {}
  uniform: {forward_process: {name: uniform}}
  blocks: {forward_process: {name: block_absorbing}}
  cosine: {schedule: cosine_keep}

schedule: log_linear
forward_process: {name: absorbing}
network: {widths: auto}
train: {steps: 400, batches: stratified, cooldown_power: auto}
sample: {n: 2048, steps: 32}
