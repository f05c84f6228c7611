# Edit this file, then run `dvc repro`: only what an edit touches is trained again.
# docs/settings.md explains the settings, docs/commands.md the other keys, and docs/ablations.md the studies.

backend: auto                     # auto | dgl | numba | torch; auto is numba on a CPU, torch on a GPU
paper: velickovic                 # whose tables and claims the report takes up; null for none
margin: null                      # within which a paper's score is reproduced, from 0 to 1; null is its own std
tie_margin: 0.005                 # within which two models are the same, from 0 to 1
max_seeds: null                   # for a quick look: a cap on the seeds of everything below

crosscheck:
  seeds: 10                       # of each citation graph, trained on the dgl backend

# The authors' settings. For your own graph, add `my-graph: {path: graphs/mine}` and an experiment on it.
datasets:
  cora:
    path: data/raw/cora           # written by the download stage
    hidden: [8]                   # width of one head, in each hidden layer
    heads: [8, 1]                 # in each layer; the last layer's are averaged
    activation: elu               # elu | relu
    output_activation: none       # none | elu
    negative_slope: 0.2           # of the LeakyReLU on attention scores
    score_bias: true              # learned scalars in the attention scores
    bias: per_head                # per_head | merged | none
    skip: []                      # layers, from 1, with a skip connection
    init: authors                 # authors | dgl | pyg | pygat | stock
    dropout: 0.6                  # at each site below that is null
    input_dropout: null           # on a layer's input
    attention_dropout: null       # on the attention weights
    value_dropout: null           # on the projected features
    per_head_masks: true          # each head draws its own input mask
    self_loops: true              # a node attends to itself
    feature_scaling: auto         # auto | row_sum | standard | none
    split: 0                      # 0: the data set's own; 1, 2, ...: random ones
    lr: 0.005                     # Adam's learning rate
    weight_decay: 0.0005          # L2
    weight_decay_on: all          # all | first_layer
    patience: 100                 # epochs without progress; null never stops early
    patience_on: either           # progress is a best validation: either | score | loss
    keep_on: both                 # test the last best: both | score | loss | last
    ties_count: true              # equalling the best counts as a best
    max_epochs: 100000            # the cap
  citeseer:
    path: data/raw/citeseer       # written by the download stage
    hidden: [8]                   # width of one head, in each hidden layer
    heads: [8, 1]                 # in each layer; the last layer's are averaged
    activation: elu               # elu | relu
    output_activation: none       # none | elu
    negative_slope: 0.2           # of the LeakyReLU on attention scores
    score_bias: true              # learned scalars in the attention scores
    bias: per_head                # per_head | merged | none
    skip: []                      # layers, from 1, with a skip connection
    init: authors                 # authors | dgl | pyg | pygat | stock
    dropout: 0.6                  # at each site below that is null
    input_dropout: null           # on a layer's input
    attention_dropout: null       # on the attention weights
    value_dropout: null           # on the projected features
    per_head_masks: true          # each head draws its own input mask
    self_loops: true              # a node attends to itself
    feature_scaling: auto         # auto | row_sum | standard | none
    split: 0                      # 0: the data set's own; 1, 2, ...: random ones
    lr: 0.005                     # Adam's learning rate
    weight_decay: 0.0005          # L2
    weight_decay_on: all          # all | first_layer
    patience: 100                 # epochs without progress; null never stops early
    patience_on: score            # progress is a best validation: either | score | loss
    keep_on: score                # test the last best: both | score | loss | last
    ties_count: true              # equalling the best counts as a best
    max_epochs: 100000            # the cap
  pubmed:
    path: data/raw/pubmed         # written by the download stage
    hidden: [8]                   # width of one head, in each hidden layer
    heads: [8, 8]                 # in each layer; the last layer's are averaged
    activation: elu               # elu | relu
    output_activation: none       # none | elu
    negative_slope: 0.2           # of the LeakyReLU on attention scores
    score_bias: true              # learned scalars in the attention scores
    bias: per_head                # per_head | merged | none
    skip: []                      # layers, from 1, with a skip connection
    init: authors                 # authors | dgl | pyg | pygat | stock
    dropout: 0.6                  # at each site below that is null
    input_dropout: null           # on a layer's input
    attention_dropout: null       # on the attention weights
    value_dropout: null           # on the projected features
    per_head_masks: true          # each head draws its own input mask
    self_loops: true              # a node attends to itself
    feature_scaling: auto         # auto | row_sum | standard | none
    split: 0                      # 0: the data set's own; 1, 2, ...: random ones
    lr: 0.01                      # Adam's learning rate
    weight_decay: 0.001           # L2
    weight_decay_on: all          # all | first_layer
    patience: 100                 # epochs without progress; null never stops early
    patience_on: either           # progress is a best validation: either | score | loss
    keep_on: loss                 # test the last best: both | score | loss | last
    ties_count: true              # equalling the best counts as a best
    max_epochs: 100000            # the cap
  ppi:
    path: data/raw/ppi            # written by the download stage
    hidden: [256, 256]            # width of one head, in each hidden layer
    heads: [4, 4, 6]              # in each layer; the last layer's are averaged
    activation: elu               # elu | relu
    output_activation: none       # none | elu
    negative_slope: 0.2           # of the LeakyReLU on attention scores
    score_bias: true              # learned scalars in the attention scores
    bias: per_head                # per_head | merged | none
    skip: [2]                     # layers, from 1, with a skip connection
    init: authors                 # authors | dgl | pyg | pygat | stock
    dropout: 0.0                  # at each site below that is null
    input_dropout: null           # on a layer's input
    attention_dropout: null       # on the attention weights
    value_dropout: null           # on the projected features
    self_loops: true              # a node attends to itself
    feature_scaling: auto         # auto | row_sum | standard | none
    batch_graphs: 2               # graphs in one update
    lr: 0.005                     # Adam's learning rate
    weight_decay: 0.0             # L2
    patience: 100                 # epochs without progress; null never stops early
    patience_on: either           # progress is a best validation: either | score | loss
    keep_on: score                # test the last best: both | score | loss | last
    ties_count: true              # equalling the best counts as a best
    max_epochs: 3000              # the cap
  karate:
    path: data/raw/karate         # written by the download stage
    max_epochs: 200               # the cap
  # More public graphs, which docs/datasets.md describes. They start from Cora's settings.
  cora-lcc: {path: data/raw/cora-lcc}
  citeseer-lcc: {path: data/raw/citeseer-lcc}
  coauthor-cs: {path: data/raw/coauthor-cs}
  coauthor-physics: {path: data/raw/coauthor-physics}
  amazon-computers: {path: data/raw/amazon-computers}
  amazon-photo: {path: data/raw/amazon-photo}
  minesweeper: {path: data/raw/minesweeper}
  tolokers: {path: data/raw/tolokers}
  chameleon-filtered: {path: data/raw/chameleon-filtered}
  squirrel-filtered: {path: data/raw/squirrel-filtered}
  lookup: {path: data/raw/lookup}   # generated, with settings of its own
  # PPI with other splits. These start from PPI's built-in settings.
  ppi-unseen-genes: {path: data/raw/ppi-unseen-genes}
  ppi-seen-genes: {path: data/raw/ppi-seen-genes}

# Applied over the data set's settings. The paper gives only GCN-64's 64 ReLU units:
# all else here is an assumption, taken from Kipf and Welling (2017).
models:
  gcn64:
    hidden: [64]
    activation: relu
    bias: none
    skip: []
    dropout: 0.5
    lr: 0.01
    weight_decay: 0.0005
    weight_decay_on: first_layer
    patience: null
    keep_on: last
    max_epochs: 200
  mlp:
    hidden: [16]
    activation: relu
    bias: none
    skip: []
    dropout: 0.5
    lr: 0.01
    weight_decay: 0.0005
    weight_decay_on: first_layer
    patience: null
    keep_on: last
    max_epochs: 200

# `recipe: NAME` in an experiment or a variant applies a set of settings over the model's. docs/settings.md lists
# the built-in ones. An entry here changes one of those or adds your own, such as `gentle: {lr: 0.001}`.
recipes:
  ppi-mlp:                        # PPI's settings and GAT's width, in place of Kipf and Welling's above
    hidden: [1024, 1024]
    activation: elu
    bias: per_head
    skip: [2]
    dropout: 0.0
    lr: 0.005
    weight_decay: 0.0
    patience: 100
    keep_on: score

# Each is a stage, train@NAME, and a row of a table. An entry may also change any setting.
experiments:
  cora-gat: {dataset: cora, model: gat, seeds: 100}
  citeseer-gat: {dataset: citeseer, model: gat, seeds: 100}
  pubmed-gat: {dataset: pubmed, model: gat, seeds: 100}
  cora-gcn64: {dataset: cora, model: gcn64, seeds: 100}
  citeseer-gcn64: {dataset: citeseer, model: gcn64, seeds: 100}
  pubmed-gcn64: {dataset: pubmed, model: gcn64, seeds: 100}
  cora-mlp: {dataset: cora, model: mlp, seeds: 100}
  citeseer-mlp: {dataset: citeseer, model: mlp, seeds: 100}
  pubmed-mlp: {dataset: pubmed, model: mlp, seeds: 100}
  cora-label-propagation: {dataset: cora, model: label-propagation, seeds: 1}
  citeseer-label-propagation: {dataset: citeseer, model: label-propagation, seeds: 1}
  pubmed-label-propagation: {dataset: pubmed, model: label-propagation, seeds: 1}
  ppi-gat: {dataset: ppi, model: gat, seeds: 10}
  ppi-const-gat: {dataset: ppi, model: const-gat, seeds: 10}
  ppi-nearest: {dataset: ppi, model: nearest, seeds: 1, hops: 4}    # the best on validation in the study `nearest`

# Each is a stage, compare@NAME: every model gets the same search, and each split chooses by validation.
# An entry may also have search, trials, seeds, any setting, and a `space`: see docs/compare.md.
# Without `splits`, it adds splits until it is settled, up to `max_splits`.
comparisons:
  cora:
    title: Nine models on Cora, tuned alike
    dataset: cora
    models: [gat, gatv2, const-gat, gcn, sage, mlp, nearest, trees, label-propagation]
    splits: 40
  citeseer:
    title: Nine models on Citeseer, tuned alike
    dataset: citeseer
    models: [gat, gatv2, const-gat, gcn, sage, mlp, nearest, trees, label-propagation]
    splits: 40
  pubmed:
    title: Nine models on Pubmed, tuned alike
    dataset: pubmed
    models: [gat, gatv2, const-gat, gcn, sage, mlp, nearest, trees, label-propagation]
    splits: 40
  minesweeper:
    title: Nine models on Minesweeper, tuned alike
    dataset: minesweeper
    models: [gat, gatv2, const-gat, gcn, sage, mlp, nearest, trees, label-propagation]
    splits: 5
    seeds: 1                      # a run of its deepest networks takes minutes
  chameleon-filtered:
    title: Nine models on the filtered Chameleon, tuned alike
    dataset: chameleon-filtered
    models: [gat, gatv2, const-gat, gcn, sage, mlp, nearest, trees, label-propagation]
    splits: 40
  squirrel-filtered:
    title: Nine models on the filtered Squirrel, tuned alike
    dataset: squirrel-filtered
    models: [gat, gatv2, const-gat, gcn, sage, mlp, nearest, trees, label-propagation]
    splits: 5

# Each is a stage, study@NAME: a base and its variants on the same seeds. `grid: {lr: [0.001, 0.01]}` adds more.
studies:
  ablations:
    title: What does the score depend on?
    dataset: cora
    seeds: 30
    variants:
      one head of 64: {heads: [1, 1], hidden: [64]}
      one head of 8: {heads: [1, 1]}
      eight output heads: {heads: [8, 8]}
      constant attention: {model: const-gat}
      GATv2: {model: gatv2}
      no input dropout: {input_dropout: 0.0}
      no attention dropout: {attention_dropout: 0.0}
      no value dropout: {value_dropout: 0.0}
      no dropout: {dropout: 0.0}
      one input mask: {per_head_masks: false}
      no L2: {weight_decay: 0.0}
      no self loops: {self_loops: false}
      raw features: {feature_scaling: none}
      DGL's initialisation: {init: dgl}
      PyG's initialisation: {init: pyg}
  stopping:
    title: Does the stopping rule matter?
    dataset: [cora, citeseer, pubmed]
    seeds: 30
    variants:
      Cora's rule: {patience_on: either, keep_on: both}
      Citeseer's rule: {patience_on: score, keep_on: score}
      Pubmed's rule: {patience_on: either, keep_on: loss}
  recipes:
    title: Do the usual examples score as the authors' settings do?
    dataset: [cora, citeseer, pubmed]
    seeds: 30
    variants:
      the paper's text: {recipe: paper-text}
      DGL's example: {recipe: dgl-example}
      PyG's example: {recipe: pyg-example}
      pyGAT-style tutorial: {recipe: pygat-tutorial}
  splits:
    title: Does the ranking survive other splits?
    dataset: [cora, citeseer, pubmed]
    splits: 10
    seeds: 3
    variants:
      GCN-64: {model: gcn64, recipe: gat-stopping}
  attention:
    title: Does attention help?
    dataset: [cora, citeseer, pubmed]
    seeds: 100
    variants:
      Const-GAT: {model: const-gat}
  gcn-to-gat:
    title: Where does GAT's lead over GCN come from?
    dataset: [cora, citeseer]
    model: gcn64
    seeds: 100
    stepwise: true                # each variant is set against the one above it
    variants:                     # each keeps the changes above it
      1. GAT's early stopping: {recipe: gat-stopping}
      2. GAT's other hyperparameters:
        {recipe: gat-stopping, lr: 0.005, weight_decay_on: all, bias: per_head, activation: elu, dropout: 0.6}
      3. a plain mean of the neighbours:
        {model: const-gat, hidden: [64], heads: [1, 1], attention_dropout: 0.0, value_dropout: 0.0}
      4. dropout on the edges: {model: const-gat, hidden: [64], heads: [1, 1], value_dropout: 0.0}
      5. dropout on the projected features: {model: const-gat, hidden: [64], heads: [1, 1]}
      6. eight heads (Const-GAT): {model: const-gat}
      7. attention (GAT): {model: gat}
  no-network:
    title: Does it take a neural network at all?
    dataset: [cora, citeseer, pubmed]
    seeds: 10
    variants:
      boosted trees: {model: trees}
      label propagation: {model: label-propagation}
      nearest training node: {model: nearest}
  kipf:
    title: What does the graph add, with Kipf and Welling's settings?
    dataset: [cora, citeseer, pubmed]
    model: gcn
    recipe: kipf
    seeds: 100
    variants:
      MLP: {model: mlp}
  shchur:
    title: Does GAT lead with Shchur et al.'s settings?
    dataset: [cora-lcc, citeseer-lcc, coauthor-cs, coauthor-physics, amazon-computers, amazon-photo]
    recipe: shchur
    splits: 30
    seeds: 1
    variants:
      GCN: {model: gcn}
      GCN with self loops: {model: gcn, self_loops: true}
      Const-GAT: {model: const-gat}
  collapses:
    title: Does GAT collapse because training stops too soon?
    dataset: amazon-photo
    recipe: shchur
    splits: 30
    seeds: 1
    variants:
      GAT with patience 100: {patience: 100}   # the GAT paper's, where Shchur et al. have 50
  patience:
    title: In a follow-up with a longer patience, does attention help on the Amazon graphs?
    dataset: [amazon-computers, amazon-photo]
    recipe: shchur
    patience: 100                 # the GAT paper's, for both models
    splits: 30
    seeds: 1
    variants:
      Const-GAT: {model: const-gat}
  lookup:
    title: Can we see attention help on a task that needs it?
    dataset: lookup
    model: const-gat
    seeds: 5
    variants:
      GAT: {model: gat}
      GATv2: {model: gatv2}
  luo:
    title: Does GAT lead among Luo et al.'s networks, on their split of the citation graphs?
    dataset: [cora, citeseer, pubmed]
    recipe: luo
    seeds: 5
    variants:
      Const-GAT: {model: const-gat}
      GCN: {model: gcn}
      GraphSAGE: {model: sage}
  luo-planetoid:
    title: Does GAT lead among Luo et al.'s networks, on Planetoid's split?
    dataset: [cora, citeseer, pubmed]
    recipe: luo
    split: 0
    seeds: 5
    variants:
      Const-GAT: {model: const-gat}
      GCN: {model: gcn}
      GraphSAGE: {model: sage}
  luo-filtered:
    title: Does GAT lead among Luo et al.'s networks, on the filtered Chameleon and Squirrel?
    dataset: [chameleon-filtered, squirrel-filtered]
    recipe: luo
    splits: 10
    seeds: 1
    variants:
      Const-GAT: {model: const-gat}
      GCN: {model: gcn}
      GraphSAGE: {model: sage}
  luo-minesweeper:
    title: Does GAT lead among Luo et al.'s networks, on Minesweeper?
    dataset: minesweeper
    recipe: luo
    splits: [0, 1, 2]
    seeds: 1
    variants:
      Const-GAT: {model: const-gat}
      GCN: {model: gcn}
      GraphSAGE: {model: sage}
  ppi-unseen-genes:
    title: Does GAT lead on genes that it has never seen?
    dataset: ppi-unseen-genes
    splits: 5
    seeds: 1
    max_epochs: 500               # the same cap for all
    variants:
      Const-GAT with an output skip: {model: const-gat, skip: [2, 3]}
      MLP: {model: mlp, recipe: ppi-mlp}
      nearest training node: {model: nearest}
  ppi-seen-genes:
    title: Does GAT lead on genes that it has seen, with the same training labels?
    dataset: ppi-seen-genes
    splits: 1
    seeds: 1
    max_epochs: 500
    variants:
      MLP: {model: mlp, recipe: ppi-mlp}
      nearest training node: {model: nearest}
  nearest:
    title: How far must the nearest training node look on PPI?
    dataset: ppi
    model: nearest
    seeds: 1
    grid: {hops: [0, 1, 3, 4]}
  nearest-genes:
    title: Does the nearest training node need its neighbours, on seen and unseen genes?
    dataset: [ppi-seen-genes, ppi-unseen-genes]
    model: nearest
    splits: 5
    seeds: 1
    grid: {hops: [0]}
  ppi-skip:
    title: In 500 epochs on PPI, what do an output skip and attention add to Const-GAT?
    dataset: ppi
    model: const-gat
    seeds: 10
    max_epochs: 500               # the same cap for all
    stepwise: true                # so that each difference comes from one change
    variants:
      1. an output skip: {skip: [2, 3], seeds: 5}
      2. attention (GAT with the skip): {model: gat, skip: [2, 3], seeds: 5}
      3. no skip (the paper's GAT): {model: gat}
