# From the top of the repository:
#   (cd examples/images && python make_table.py)
#   snakemake --cores 2 -d examples/images --configfile examples/images/config.yaml
data:
  path: table.csv
  target: digit
  task: multiclass
  images: [file] # The dataset gets their paths. A changed image retrains the model.

models:
  cnn:
    kind: torch
    build: cnn.py:build
    params: {channels: 16}
    dataset: cnn.py:Images

seeds: [0, 1, 2]
train: {max_epochs: 30, batch_size: 64, patience: 5}
select: {metric: accuracy}
