# Whether cosine's lead comes from training or from the grid, and whether it needs our loss.
seeds: [100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111]
arms:
  linear: {schedule: linear}
  cosine: {schedule: cosine}
  # The same models, each sampled on the other's grid.
  linear_crossed: {schedule: linear, sample: {grid: cosine}}
  cosine_crossed: {schedule: cosine, sample: {grid: linear}}
  # DDPM's own loss: the plain error of the noise.
  linear_eps: {schedule: linear, target: eps, train: {weighting: none}}
  cosine_eps: {schedule: cosine, target: eps, train: {weighting: none}}
against: {linear_crossed: linear, cosine_crossed: cosine, cosine_eps: linear_eps}

network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
