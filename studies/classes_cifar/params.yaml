# How CIFAR-10 looks with labels, a fitted schedule and ten times the steps.
seeds: [0, 1, 2]
arms:
  labels: {}
  guided: {sample: {guidance: 3}}

data: {name: folder, path: .scratch/cifar10}  # Put its Parquet files there first.
schedule: fitted
condition: labels
network: {widths: auto}
train: {steps: 9000, batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
