# docs/settings.md explains every key.

T: 300
schedule: cosine        # the candidate's
shift: 0
seeds: [0, 1, 2, 3, 4, 5]
equivalent_within: 0.1  # a gap under this share does not matter

# An arm may override any key but seeds, equivalent_within, against, data, features and compute.
arms:
  baseline: {schedule: linear, shift: 0}
  candidate: {}
against: {}             # which arm each is compared with; by default, the first

data:
  name: mnist           # mnist, fashion-mnist, cifar10, or folder for your own at `path`
  path: data/mnist
  size: null
  channels: null
  held_out: test        # validation, while you tune
  splits: null
  range: null

target: bounded_v       # eps, x0, v or bounded_v
network:
  style: lean
  patch: 2
  widths: auto          # [24, 48] in grey, and [32, 48] in colour
  blocks: 1
  groups: 1
  attention: []
  dense: 128
  embedding: 64
  zero_residuals: true
  told: auto
condition: none         # labels, or clusters for data without any
linear_denoiser: auto   # for photographs

forward_process:
  name: null            # a name here turns the arms into token models
  levels: 2

train:
  steps: 900
  max_epochs: auto      # stops sooner on a small set, which would be learnt by heart
  batch_size: 96
  batches: stratified
  flip: false
  label_dropout: 0.1
  weighting: sigmoid
  optimizer: muon
  lr: 0.01
  muon_lr: 0.025
  weight_decay: 0.04
  warmup_steps: 20
  cooldown: 1
  cooldown_power: auto  # 2, or 1 on photographs
  ema: 0
  ema_warmup: true

features:
  steps: 900
  judges: [conv, random]

sample:
  n: 4096
  sampler: fast         # ancestral scores by the full T-step loop
  steps: null
  grid: null            # the arm's own schedule
  clamp: true
  guidance: 1           # above 1, with a condition, draws further towards each class

score:
  likelihood_images: 0
  sampler_budgets: []

compute:
  device: auto
  runs_per_gpu: null
  precision: auto
  processes: 1
  threads: 1            # for each run; runs go side by side on all the cores
  cluster: null
  reuse: null
  store_gb: 4
