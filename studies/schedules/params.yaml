# Five schedules at T = 300, and the first two at other values of T.
seeds: [0, 1, 2]
arms:
  linear: {schedule: linear, score: {likelihood_images: 64}}
  cosine: {schedule: cosine, score: {likelihood_images: 64}}
  # 2·log(64 / 28), which carries cosine from the 64×64 images it was made for to 28×28.
  shifted: {schedule: cosine, shift: 1.65, score: {likelihood_images: 64}}
  sigmoid: {schedule: sigmoid, score: {likelihood_images: 64}}
  laplace: {schedule: laplace, score: {likelihood_images: 64}}
  linear_50: {schedule: linear, T: 50}
  cosine_50: {schedule: cosine, T: 50}
  linear_1000: {schedule: linear, T: 1000}
  cosine_1000: {schedule: cosine, T: 1000}
against:
  cosine: linear
  shifted: linear
  sigmoid: linear
  laplace: linear
  linear_50: linear
  linear_1000: linear
  cosine_50: linear_50
  cosine_1000: linear_1000
