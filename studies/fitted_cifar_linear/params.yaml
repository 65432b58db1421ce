# A fitted schedule against linear on CIFAR-10, with enough seeds for a small gap.
seeds: [100, 101, 102, 103, 104, 105, 106, 107]
arms:
  linear: {schedule: linear}
  fitted: {schedule: fitted}

data: {name: folder, path: .scratch/cifar10}  # Put the Parquet files of its JPEG copy there.
network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
