# The main study's own checkpoints, sampled by the fast solver and by the full 300-step loop.
seeds: [0, 1, 2, 3, 4, 5]
arms:
  linear_full: {schedule: linear, sample: {sampler: ancestral}}
  linear_fast: {schedule: linear}
  cosine_full: {schedule: cosine, sample: {sampler: ancestral}}
  cosine_fast: {schedule: cosine}
against: {linear_fast: linear_full, cosine_fast: cosine_full}

network: {widths: [24, 48]}
train: {batches: stratified, cooldown_power: 2}
sample: {n: 4096, sampler: fast}
