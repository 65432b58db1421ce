# Whether cosine still leads when the model is told the digit, and with guidance. The quick recipe.
seeds: [100, 101, 102, 103, 104, 105]
arms:
  linear: {schedule: linear}
  cosine: {schedule: cosine}
  linear_guided: {schedule: linear, sample: {guidance: 1.5}}
  cosine_guided: {schedule: cosine, sample: {guidance: 1.5}}
against: {cosine: linear, cosine_guided: linear_guided}

condition: labels
network: {widths: auto}
train: {steps: 300, batches: stratified, cooldown_power: auto}
sample: {n: 2048, sampler: fast, steps: 16}
