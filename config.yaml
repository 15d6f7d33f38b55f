# yaml-language-server: $schema=workflow/schemas/config.schema.json
#
# The demo study: is a breast tumour malignant? Only data.path, data.target and data.task are
# required. docs/config.md lists every key.

data:
  path: resources/breast_cancer.csv # Or TSV, Parquet, xlsx, Stata, SPSS or SAS. The workflow writes this one.
  target: diagnosis
  task: binary # binary, multiclass, regression or survival
  positive: malignant # The class that the probability is about.
  id: sample_id # Without it, rows go by their number.

split:
  method: random # Use `time` if the model will predict the future.
  # group: patient_id  # Set this if one patient, or another unit, has several rows.
  folds: 5 # Each row is tested once. For a paper, add `repeats: 3`.
  inner_folds: 5 # Every choice is made within the training rows.
  refit: true # The final model learns from all rows.

models: # Under names of your choice. Keep a simple one, to see what the others add.
  linear: {kind: glm}
  boost: {kind: lightgbm, extra_trees: true, leaves: 16}
  forest: {kind: forest}
  net: {kind: mlp, hidden: [64, 64], train: {batch_size: 64}}

seeds: [0] # Each model trains once per seed and inner fold.

select: # Fitted on out-of-fold predictions, then frozen.
  weights: stacked # Or equal, best or greedy.
  threshold: 0.5 # Or f1, youden, or a floor such as {recall: 0.95}.
