# What labels, guidance and clusters gain on MNIST.
seeds: [0, 1, 2, 3]
arms:
  none: {}
  labels: {condition: labels}
  guided: {condition: labels, sample: {guidance: 1.5}}
  clusters: {condition: clusters}

network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
