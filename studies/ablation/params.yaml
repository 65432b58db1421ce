# Whether cosine's lead comes from training or from the grid: the main study's models, each
# sampled on both grids.
seeds: [0, 1, 2, 3, 4, 5]
arms:
  linear: {schedule: linear}
  cosine: {schedule: cosine}
  linear_crossed: {schedule: linear, sample: {grid: cosine}}
  cosine_crossed: {schedule: cosine, sample: {grid: linear}}
against: {linear_crossed: linear, cosine_crossed: cosine}

network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
