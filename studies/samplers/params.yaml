# Every sampler at several budgets, and a 20-step solver against the full loop.
seeds: [0, 1, 2]
arms:
  linear: {schedule: linear, score: {sampler_budgets: [5, 11, 21, 51]}}
  cosine: {schedule: cosine, score: {sampler_budgets: [5, 11, 21, 51]}}
  linear_fast: {schedule: linear, sample: {sampler: dpmpp_2m_sde, steps: 20}}
  cosine_fast: {schedule: cosine, sample: {sampler: dpmpp_2m_sde, steps: 20}}
against: {linear_fast: linear, cosine_fast: cosine}
