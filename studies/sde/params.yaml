# Three SDEs under the default sampler, and under two others at 99 network evaluations each.
seeds: [0, 1, 2]
arms:
  vp: {schedule: vp, score: &scored {likelihood_images: 64}}
  ve: {schedule: ve, score: *scored}
  subvp: {schedule: subvp, score: *scored}
  vp_pc: {schedule: vp, sample: &pc {sampler: predictor_corrector, steps: 50}}
  ve_pc: {schedule: ve, sample: *pc}
  subvp_pc: {schedule: subvp, sample: *pc}
  vp_ode: {schedule: vp, sample: &ode {sampler: ode, steps: 50}}
  ve_ode: {schedule: ve, sample: *ode}
  subvp_ode: {schedule: subvp, sample: *ode}
against:
  ve: vp
  subvp: vp
  ve_pc: vp_pc
  subvp_pc: vp_pc
  vp_ode: vp_pc
  ve_ode: vp_ode
  subvp_ode: vp_ode

data: {path: ../../data/mnist}
compute: {reuse: ../../.scratch/trainings}
