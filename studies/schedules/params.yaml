# The band that the study `fitted` found on MNIST, against flow matching and the narrow Laplace.
seeds: [0, 1, 2, 3, 4, 5]
arms:
  band: {schedule: {name: normal, mean: -0.8, width: 1.5}}
  flow: {schedule: flow}
  laplace: {schedule: laplace}

network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
