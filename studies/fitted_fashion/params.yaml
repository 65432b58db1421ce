# A fitted schedule against built-in ones, on Fashion-MNIST.
seeds: [100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115]
arms:
  fitted: {schedule: fitted}
  linear: {schedule: linear}
  cosine: {schedule: cosine}
  laplace: {schedule: laplace}
  edm: {schedule: normal}
  flow: {schedule: flow}

data: {name: fashion-mnist}
network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
