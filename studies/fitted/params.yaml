# A fitted schedule against the main study's two.
seeds: [0, 1, 2, 3, 4, 5]
arms:
  fitted: {schedule: fitted}
  linear: {schedule: linear}
  cosine: {schedule: cosine}

network: {widths: [24, 48]}
train: {batches: stratified, cooldown_power: 2}
sample: {n: 4096, sampler: fast}
