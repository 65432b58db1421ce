# The three SDEs of Song et al.
seeds: [100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111]
arms:
  vp: {schedule: vp}
  ve: {schedule: ve}
  subvp: {schedule: subvp}

network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
score: {likelihood_images: 64}
