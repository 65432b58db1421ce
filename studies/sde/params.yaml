# Three SDEs under the default sampler, and under two others at 99 network evaluations each.
seeds: [0, 1, 2]
arms:
  vp: {schedule: vp, score: {likelihood_images: 64}}
  ve: {schedule: ve, score: {likelihood_images: 64}}
  subvp: {schedule: subvp, score: {likelihood_images: 64}}
  vp_pc: {schedule: vp, sample: {sampler: predictor_corrector, steps: 50}}
  ve_pc: {schedule: ve, sample: {sampler: predictor_corrector, steps: 50}}
  subvp_pc: {schedule: subvp, sample: {sampler: predictor_corrector, steps: 50}}
  vp_ode: {schedule: vp, sample: {sampler: ode, steps: 50}}
  ve_ode: {schedule: ve, sample: {sampler: ode, steps: 50}}
  subvp_ode: {schedule: subvp, sample: {sampler: ode, steps: 50}}
against:
  ve: vp
  subvp: vp
  ve_pc: vp_pc
  subvp_pc: vp_pc
  vp_ode: vp_pc
  ve_ode: vp_ode
  subvp_ode: vp_ode
