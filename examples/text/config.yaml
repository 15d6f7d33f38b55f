# From the top of the repository:
#   (cd examples/text && python make_table.py)
#   snakemake --cores 2 -d examples/text --configfile examples/text/config.yaml
data:
  path: table.csv
  id: function
  target: topic
  task: multiclass
  text: [summary] # Handed to the dataset as written.

models:
  encoder:
    kind: torch
    build: encoder.py:Classifier
    params: {name: sentence-transformers/all-MiniLM-L6-v2} # Or a folder that holds a model.
    dataset: encoder.py:tokens

seeds: [0, 1, 2]
train: {max_epochs: 4, batch_size: 16, lr: 5.0e-5, schedule: cosine, clip_grad_norm: 1}
select: {metric: accuracy}
