# A fitted schedule against built-in ones, on CIFAR-10.
seeds: [0, 1, 2]
arms:
  fitted: {schedule: fitted}
  linear: {schedule: linear}
  cosine: {schedule: cosine}
  sigmoid: {schedule: sigmoid}
  laplace: {schedule: laplace}
  edm: {schedule: normal}
  flow: {schedule: flow}

# Put its Parquet files there first.
data: {name: folder, path: .scratch/cifar10}
network: {widths: [24, 48]}
train: {batches: stratified, cooldown_power: 2}
sample: {n: 4096, sampler: fast}
