# The main study, on Fashion-MNIST.
seeds: [0, 1, 2]
arms:
  linear: {schedule: linear}
  cosine: {schedule: cosine}

data: {name: fashion-mnist}
