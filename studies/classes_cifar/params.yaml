# How CIFAR-10 looks with labels, a normal band and ten times the steps.
seeds: [0]
arms:
  labels: {}
  guided: {sample: {guidance: 3}}

data: {name: folder, path: .scratch/cifar10}  # Put the Parquet files of its JPEG copy there.
schedule: {name: normal, mean: -1, width: 2.5}
condition: labels
network: {widths: auto}
train: {steps: 9000, batches: stratified, cooldown_power: auto}
sample: {n: 1024, sampler: fast}
