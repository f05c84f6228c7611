# DVC starts each stage in this order, after what it depends on. That puts PPI last.
#
# A training stage has two kinds of output. Its file under results/ is not in git, so a fresh clone
# really trains. Its rows under reports/ are, and persist, so a stage that is stopped leaves them whole.
# Finished seeds live in the store, outside DVC's outputs, so a rerun trains only what is missing.
# Every report stage also refreshes reports/README.md, which as an output would have to wait for PPI.

stages:
  table2:
    cmd: python -m stages.report table2
    deps: [results/cora, results/citeseer, results/pubmed,
           stages/report.py, gat/report, gat/paper.py, gat/drawing.py]
    params: [margin, experiments]
    outs:
      - reports/table2.md: {cache: false}
      - reports/table2.tex: {cache: false}
      - reports/table2.csv: {cache: false}
      - reports/figures/table2-seeds.png: {cache: false}
      - reports/figures/table2-seeds.pdf: {cache: false}
      - reports/figures/table2-curves.png: {cache: false}
      - reports/figures/table2-curves.pdf: {cache: false}
    metrics:
      - reports/metrics/table2.json: {cache: false}

  crosscheck:
    cmd: python -m stages.report crosscheck
    deps: [results/crosscheck, results/cora, results/citeseer, results/pubmed,
           stages/report.py, gat/report, gat/paper.py, gat/drawing.py]
    outs:
      - reports/crosscheck.md: {cache: false}
      - reports/crosscheck.tex: {cache: false}
      - reports/crosscheck.csv: {cache: false}

  explain:
    cmd: python -m stages.explain
    deps: [results/cora, stages/explain.py, gat/insight, gat/report, gat/drawing.py]
    params: [backend, datasets.cora]
    outs:
      - reports/attention: {cache: false}

  study:
    foreach: ${studies}
    do:
      cmd: python -m stages.report study '${key}'
      deps: ["results/studies/${key}.json", stages/report.py, gat/report, gat/paper.py, gat/drawing.py]
      params: ["studies.${key}"]
      outs:
        - reports/studies/${key}.md: {cache: false}
        - reports/studies/${key}.tex: {cache: false}
        - reports/studies/${key}.csv: {cache: false}
        - reports/studies/${key}.png: {cache: false}
        - reports/studies/${key}.pdf: {cache: false}

  sweep:
    foreach: ${studies}
    do:
      cmd: python -m stages.sweep '${key}'
      deps: [data/prepared, layers,
             gat/config, gat/backends, gat/models, gat/training, gat/runs, gat/randomness.py, gat/data]
      params: [backend, datasets, models, recipes, "studies.${key}"]
      outs:
        - results/studies/${key}.json
        - reports/seeds/studies/${key}.csv: {cache: false, persist: true}

  train-on-dgl:
    foreach: [cora, citeseer, pubmed]
    do:
      cmd: python -m stages.crosscheck ${item}
      deps: ["data/prepared/${item}.npz",
             gat/backends/block.py, gat/backends/message_passing.py, gat/backends/plain.py, gat/backends/segments.py,
             gat/models, gat/training, gat/randomness.py]
      params: [crosscheck, "datasets.${item}"]
      outs:
        - results/crosscheck/${item}.json
        - reports/seeds/crosscheck/${item}.csv: {cache: false, persist: true}

  train:
    foreach: ${experiments}
    do:
      cmd: python -m stages.train '${key}'
      deps: ["data/prepared/${item.dataset}.npz", layers,
             gat/config, gat/backends, gat/models, gat/training, gat/runs, gat/randomness.py, gat/data]
      params: [backend, models, recipes, "datasets.${item.dataset}", "experiments.${key}"]
      outs:
        - results/${item.dataset}/${key}.json
        - reports/seeds/${key}.csv: {cache: false, persist: true}
        - reports/curves/${key}.csv: {cache: false, persist: true}

  table3:
    cmd: python -m stages.report table3
    deps: [results/ppi, stages/report.py, gat/report, gat/paper.py, gat/drawing.py]
    params: [margin, experiments]
    outs:
      - reports/table3.md: {cache: false}
      - reports/table3.tex: {cache: false}
      - reports/table3.csv: {cache: false}
      - reports/figures/table3-seeds.png: {cache: false}
      - reports/figures/table3-seeds.pdf: {cache: false}
      - reports/figures/table3-curves.png: {cache: false}
      - reports/figures/table3-curves.pdf: {cache: false}
    metrics:
      - reports/metrics/table3.json: {cache: false}

  own:
    cmd: python -m stages.report own
    deps: [results, stages/report.py, gat/report, gat/paper.py, gat/drawing.py]
    params: [experiments]
    outs:
      - reports/own.md: {cache: false}
      - reports/own.tex: {cache: false}
      - reports/own.csv: {cache: false}

  preprocess:
    foreach: ${datasets}
    do:
      cmd: python -m stages.preprocess '${key}'
      deps: ["${item.path}", gat/data]
      outs: ["data/prepared/${key}.npz"]

  download:
    foreach: [cora, citeseer, pubmed, ppi, karate]
    do:
      cmd: python -m stages.download ${item}
      deps: [gat/data/public]
      outs: ["data/raw/${item}"]

plots:
  - validation-accuracy:
      x: epoch
      y:
        reports/curves/cora-gat.csv: val_score
        reports/curves/citeseer-gat.csv: val_score
        reports/curves/pubmed-gat.csv: val_score
  - validation-loss:
      x: epoch
      y:
        reports/curves/cora-gat.csv: val_loss
        reports/curves/citeseer-gat.csv: val_loss
        reports/curves/pubmed-gat.csv: val_loss
  - reports/figures/table2-seeds.png
