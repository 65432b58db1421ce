# Whether the ranking on MNIST holds for a model that is told the digit, and with guidance.
seeds: [100, 101, 102, 103, 104, 105, 106, 107]
arms:
  linear: {schedule: linear}
  cosine: {schedule: cosine}
  fitted: {schedule: fitted}
  linear_guided: {schedule: linear, sample: {guidance: 1.5}}
  cosine_guided: {schedule: cosine, sample: {guidance: 1.5}}
  fitted_guided: {schedule: fitted, sample: {guidance: 1.5}}
against:
  cosine: linear
  fitted: linear
  cosine_guided: linear_guided
  fitted_guided: linear_guided

condition: labels
network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
