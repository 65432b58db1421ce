# A fitted schedule against built-in ones, on CIFAR-10.
seeds: [0, 1, 2, 3]
arms:
  fitted: {schedule: fitted}
  linear: {schedule: linear}
  cosine: {schedule: cosine}
  sigmoid: {schedule: sigmoid}
  edm: {schedule: normal}
  flow: {schedule: flow}

data: {name: folder, path: .scratch/cifar10}  # Put the Parquet files of its JPEG copy there.
network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
