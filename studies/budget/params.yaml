# Linear and cosine after 200 training steps, the default 900, and 4,000.
seeds: [100, 101, 102, 103, 104, 105, 106, 107]
arms:
  linear_200: {schedule: linear, train: {steps: 200}}
  cosine_200: {schedule: cosine, train: {steps: 200}}
  linear: {schedule: linear}
  cosine: {schedule: cosine}
  linear_4000: {schedule: linear, train: {steps: 4000}}
  cosine_4000: {schedule: cosine, train: {steps: 4000}}
against: {cosine_200: linear_200, cosine: linear, cosine_4000: linear_4000}

network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
