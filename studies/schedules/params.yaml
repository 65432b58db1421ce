# The band that the study `fitted` found on MNIST, against flow matching.
seeds: [100, 101, 102, 103, 104, 105]
arms:
  band: {schedule: {name: normal, mean: -0.8, width: 1.5}}
  flow: {schedule: flow}

network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
