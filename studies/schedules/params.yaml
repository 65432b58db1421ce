# The band that the study `fitted` found on MNIST, against flow matching, by the quick recipe.
seeds: [100, 101, 102, 103]
arms:
  band: {schedule: {name: normal, mean: -0.8, width: 1.5}}
  flow: {schedule: flow}

network: {widths: auto}
train: {steps: 300, batches: stratified, cooldown_power: auto}
sample: {n: 2048, sampler: fast, steps: 16}
