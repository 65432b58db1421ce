# `configure` writes each stage's settings to a file of their own, and stages depend on those
# files. A change to params.yaml thus reruns only the runs that it concerns.
stages:
  configure:
    cmd: python -m stages.configure
    params:
      - params.yaml:
    deps: [stages/configure.py, stages/common, plugins,
           diffusion/core, diffusion/settings, diffusion/schedules, diffusion/data,
           diffusion/sources, diffusion/networks, diffusion/training, diffusion/gaussian,
           diffusion/tokens, diffusion/models, diffusion/sampling]
    outs: [data/settings]

  fetch:
    cmd: python -m stages.fetch
    deps: [data/settings/fetch, "${data.path}", stages/fetch.py, stages/common,
           diffusion/core, diffusion/settings, diffusion/data, diffusion/sources]
    outs: [data/dataset.npz]

  features:
    cmd: python -m stages.features
    deps: [data/settings/features, data/dataset.npz, stages/features.py, stages/common,
           diffusion/core, diffusion/settings, diffusion/data, diffusion/training,
           diffusion/judges]
    outs: [data/features]

  train:
    matrix: {arm: "${arms}", seed: "${seeds}"}
    cmd: python -m stages.train ${item.arm} ${item.seed}
    deps: ["data/settings/train/${item.arm}", data/dataset.npz, stages/train.py, stages/common,
           diffusion/core, diffusion/settings, diffusion/schedules, diffusion/data,
           diffusion/networks, diffusion/training, diffusion/gaussian, diffusion/tokens,
           diffusion/models]
    outs: ["data/checkpoints/${key}.safetensors", "data/logs/${key}.csv"]

  sample:
    matrix: {arm: "${arms}", seed: "${seeds}"}
    cmd: python -m stages.sample ${item.arm} ${item.seed}
    deps: ["data/settings/sample/${item.arm}", "data/checkpoints/${key}.safetensors",
           stages/sample.py, stages/common,
           diffusion/core, diffusion/settings, diffusion/schedules, diffusion/data,
           diffusion/networks, diffusion/training, diffusion/gaussian, diffusion/tokens,
           diffusion/models, diffusion/sampling]
    outs: ["data/samples/${key}.npz"]

  frechet:
    matrix: {arm: "${arms}", seed: "${seeds}"}
    cmd: python -m stages.frechet ${item.arm} ${item.seed}
    deps: ["data/settings/frechet/${item.arm}", "data/checkpoints/${key}.safetensors",
           "data/samples/${key}.npz", data/dataset.npz, data/features,
           stages/frechet.py, stages/common,
           diffusion/core, diffusion/settings, diffusion/schedules, diffusion/data,
           diffusion/networks, diffusion/training, diffusion/gaussian, diffusion/tokens,
           diffusion/models, diffusion/sampling, diffusion/judges, diffusion/metrics]
    outs: ["data/scores/${key}.json"]

  report:
    cmd: python -m stages.report
    deps: [data/settings/report, data/dataset.npz, data/features, data/checkpoints, data/logs,
           data/samples, data/scores, stages/report.py, stages/common,
           diffusion/core, diffusion/settings, diffusion/schedules, diffusion/data,
           diffusion/networks, diffusion/training, diffusion/gaussian, diffusion/tokens,
           diffusion/models, diffusion/sampling, diffusion/reporting, diffusion/plotting]
    metrics:
      - metrics/summary.json: {cache: false}
    outs:
      - metrics/report.md: {cache: false}
      - plots: {cache: false}

plots:
  - plots/scores.csv:
      {template: stages/templates/points.json, x: frechet, y: arm, title: Each seed's distance}
  - plots/schedules.csv:
      {template: stages/templates/lines.json, x: t, y: log_snr, title: Schedules}
  - plots/denoising.csv:
      {template: stages/templates/log_lines.json, x: log_snr, y: error, title: Denoising error}
  - plots/loss.csv:
      {template: stages/templates/log_lines.json, x: step, y: loss,
       title: Training loss (not comparable across schedules)}
  - plots/samples.png
  - plots/scores.png
