# One set of cosine models, under four samplers in 10 steps, and under all at several budgets.
seeds: [100, 101, 102, 103, 104, 105, 106, 107]
arms:
  dpmpp_2m_sde: {sample: {sampler: dpmpp_2m_sde}, score: {sampler_budgets: [5, 11, 21, 51]}}
  ancestral: {sample: {sampler: ancestral}}
  ddim: {sample: {sampler: ddim}}
  dpmpp_2m: {sample: {sampler: dpmpp_2m}}

network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 2048, steps: 10}
