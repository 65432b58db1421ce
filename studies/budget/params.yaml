# Linear and cosine after 100 training steps, 300, and the main study's 900.
seeds: [0, 1, 2, 3]
arms:
  linear_100: {schedule: linear, train: {steps: 100}}
  cosine_100: {schedule: cosine, train: {steps: 100}}
  linear_300: {schedule: linear, train: {steps: 300}}
  cosine_300: {schedule: cosine, train: {steps: 300}}
  linear: {schedule: linear}
  cosine: {schedule: cosine}
# The last pair are the main study's models, and so no new comparison.
against: {cosine_100: linear_100, cosine_300: linear_300}

network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 2048, sampler: fast, steps: 16}
