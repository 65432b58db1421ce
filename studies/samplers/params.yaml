# The main study's cosine models, under four samplers in 10 steps, and under all at three budgets.
seeds: [0, 1, 2, 3, 4, 5]
arms:
  dpmpp_2m_sde: {sample: {sampler: dpmpp_2m_sde}, score: {sampler_budgets: [5, 11, 21]}}
  ancestral: {sample: {sampler: ancestral}}
  ddim: {sample: {sampler: ddim}}
  dpmpp_2m: {sample: {sampler: dpmpp_2m}}

network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 1024, steps: 10}
