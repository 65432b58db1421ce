# Linear and cosine after a third of the default training, all of it, and three times as much.
# The seeds are none of the main study's.
seeds: [6, 7, 8, 9]
arms:
  linear_300: {schedule: linear, train: {steps: 300}}
  cosine_300: {schedule: cosine, train: {steps: 300}}
  linear: {schedule: linear}
  cosine: {schedule: cosine}
  linear_2700: {schedule: linear, train: {steps: 2700}}
  cosine_2700: {schedule: cosine, train: {steps: 2700}}
against: {cosine_300: linear_300, cosine: linear, cosine_2700: linear_2700}

network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
