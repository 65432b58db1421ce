# The pair that `fitted_fashion` left undecided, alone and with many fresh seeds.
seeds: [10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25]
arms:
  linear: {schedule: linear}
  fitted: {schedule: fitted}

data: {name: fashion-mnist}
network: {widths: [24, 48]}
train: {batches: stratified, cooldown_power: 2}
sample: {n: 4096, sampler: fast}
