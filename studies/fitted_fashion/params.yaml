# A fitted schedule against built-in ones, on Fashion-MNIST.
seeds: [0, 1, 2, 3]
arms:
  fitted: {schedule: fitted}
  linear: {schedule: linear}
  cosine: {schedule: cosine}
  sigmoid: {schedule: sigmoid}
  laplace: {schedule: laplace}
  edm: {schedule: normal}
  flow: {schedule: flow}

data: {name: fashion-mnist}
network: {widths: [24, 48]}
train: {batches: stratified, cooldown_power: 2}
sample: {n: 4096, sampler: fast}
