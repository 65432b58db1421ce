# Digits thresholded at half intensity: four processes, and two ways to pace the masking.
seeds: [0, 1, 2]
arms:
  absorbing: {}
  uniform: {forward_process: {name: uniform}}
  sedd: {forward_process: {name: sedd}}
  blocks: {forward_process: {name: block_absorbing}}
  cosine: {schedule: cosine_keep}

schedule: log_linear
forward_process: {name: absorbing}
train: {steps: 1300}
sample: {steps: 100}
