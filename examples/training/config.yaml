# From the top of the repository:
#   (cd examples/training && python make_table.py)
#   snakemake --cores 2 -d examples/training --configfile examples/training/config.yaml
data: {path: table.csv, target: digit, task: multiclass}

models:
  mixed: {kind: torch, build: "model.py:build", params: {width: 128}}
  plain: {kind: mlp, hidden: [128]}

seeds: [0, 1, 2]
train: {max_epochs: 30, batch_size: 64, lr: 0.01, patience: null} # The cycle runs to its end.
