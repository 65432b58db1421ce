# A fitted schedule against the built-in ones, on CIFAR-10.
seeds: [0, 1, 2, 3]
arms:
  fitted: {schedule: fitted}
  linear: {schedule: linear}
  scaled_linear: {schedule: scaled_linear}
  cosine: {schedule: cosine}
  sigmoid: {schedule: sigmoid}
  laplace: {schedule: laplace}
  edm: {schedule: normal}
  flow: {schedule: flow}
  ve: {schedule: ve}
  subvp: {schedule: subvp}

data: {name: folder, path: .scratch/cifar10}  # Put its Parquet files there first.
network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
