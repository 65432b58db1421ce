# `configure` writes a file for each stage with all that its result depends on: its settings, and
# digests of the user's files and of how the library behaves. A change thus reruns only what it
# concerns. Folders persist, or DVC would empty them of the user's files too.
stages:
  configure:
    cmd: python -m stages.configure
    always_changed: true # DVC cannot watch an installed package.
    params:
      - params.yaml:
    outs:
      - data/settings: {persist: true}

  fetch:
    cmd: python -m stages.fetch
    deps: [data/settings/fetch.json]
    outs: [data/dataset.npz]

  features:
    cmd: python -m stages.features
    deps: [data/settings/features.json, data/dataset.npz]
    outs:
      - data/features: {persist: true}

  fit: # It has nothing to do unless an arm's schedule is `fitted`.
    cmd: python -m stages.fit
    deps: [data/settings/fit.json, data/dataset.npz, data/features]
    outs: [data/fitted.json]

  run:
    matrix: {arm: "${arms}"}
    cmd: python -m stages.run ${item.arm}
    deps: ["data/settings/run-${item.arm}.json", data/dataset.npz, data/features, data/fitted.json]
    outs:
      - data/runs/${item.arm}: {persist: true}

  collect:
    cmd: python -m stages.collect
    deps: [data/settings/report.json, data/runs]
    outs:
      - data/checkpoints: {persist: true}
      - data/logs: {persist: true}
      - data/samples: {persist: true}
      - data/scores: {persist: true}
      - data/collected.json: {persist: true}

  report:
    cmd: python -m stages.report
    deps: [data/settings/report.json, data/dataset.npz, data/features, data/fitted.json, data/runs]
    metrics:
      - metrics/summary.json: {cache: false}
    outs:
      - metrics/record.json: {cache: false, persist: true}
      - metrics/report.md: {cache: false}
      - plots: {cache: false, persist: true}

plots:
  - plots/scores.csv:
      {template: stages/templates/points.json, x: frechet, y: label, title: Each seed's distance}
  - plots/schedules.csv:
      {template: stages/templates/lines.json, x: t, y: log_snr, title: Schedules}
  - plots/denoising.csv:
      {template: stages/templates/log_lines.json, x: log_snr, y: error, title: Denoising error}
  - plots/loss.csv:
      {template: stages/templates/log_lines.json, x: step, y: loss,
       title: Training loss (not comparable across schedules)}
  - plots/ratios.png
  - plots/samples.png
  - plots/scores.png
