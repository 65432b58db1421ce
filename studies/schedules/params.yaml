# The classic tables against linear, and the main pair on a longer chain.
seeds: [100, 101, 102, 103, 104, 105, 106, 107]
arms:
  linear: {schedule: linear}
  cosine: {schedule: cosine}
  # 2·log(64 / 28), which carries cosine from the 64×64 images it was made for to 28×28.
  shifted: {schedule: cosine, shift: 1.65}
  sigmoid: {schedule: sigmoid}
  laplace: {schedule: laplace}
  linear_1000: {schedule: linear, T: 1000}
  cosine_1000: {schedule: cosine, T: 1000}
against:
  cosine: linear
  shifted: linear
  sigmoid: linear
  laplace: linear
  cosine_1000: linear_1000

network: {widths: auto}
train: {batches: stratified, cooldown_power: auto}
sample: {n: 4096, sampler: fast}
score: {likelihood_images: 64}
