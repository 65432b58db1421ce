# Linear against cosine on Fashion-MNIST, by the quick recipe.
seeds: [100, 101, 102, 103, 104, 105, 106, 107]
arms:
  linear: {schedule: linear}
  cosine: {schedule: cosine}

data: {name: fashion-mnist}
network: {widths: auto}
train: {steps: 300, batches: stratified, cooldown_power: auto}
sample: {n: 2048, sampler: fast, steps: 16}
