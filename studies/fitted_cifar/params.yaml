# A fitted schedule against three built-in ones, on CIFAR-10.
seeds: [100, 101, 102, 103]
arms:
  fitted: {schedule: fitted}
  cosine: {schedule: cosine}
  edm: {schedule: normal}
  flow: {schedule: flow}

data: {name: folder, path: .scratch/cifar10}  # Put the Parquet files of its JPEG copy there.
network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
