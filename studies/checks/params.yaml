# Gaps that any sound verdict must find: a fraction of the training, and digits against static.
seeds: [0, 1, 2]
arms:
  steps_900: {}
  steps_200: {train: {steps: 200}}
  clamped: {target: eps, train: {steps: 200}}
  unclamped: {target: eps, train: {steps: 200}, sample: {clamp: false}}
against: {steps_200: steps_900, unclamped: clamped}

network: {widths: [24, 48]}
train: {batches: stratified, cooldown_power: 2}
sample: {n: 4096, sampler: fast}
