# The three SDEs of Song et al., by the quick recipe.
seeds: [100, 101, 102, 103, 104, 105]
arms:
  vp: {schedule: vp}
  ve: {schedule: ve}
  subvp: {schedule: subvp}

network: {widths: auto}
train: {steps: 300, batches: stratified, cooldown_power: auto}
sample: {n: 2048, sampler: fast, steps: 16}
