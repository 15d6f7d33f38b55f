# yaml-language-server: $schema=workflow/schemas/config.schema.json
#
# The demo study: is a breast tumour malignant? Only data.path, data.target and data.task are
# required. docs/config.md lists every key.

data:
  path: resources/breast_cancer.csv # Or TSV, Parquet, xlsx, Stata, SPSS or SAS. The workflow writes this one.
  target: diagnosis
  task: binary # binary, multiclass or regression
  positive: malignant # The class that the probability is about.
  id: sample_id # Without it, rows go by their number.

split:
  method: random # Use `time` if the model will predict the future.
  # group: patient_id  # Set this if one patient, or another unit, has several rows.
  validation: 0.15
  test: 0.15

models: # Under names of your choice. Keep a simple one, to see what the others add.
  linear: {kind: linear}
  net: {kind: mlp, hidden: [64, 64]}

seeds: [0, 1, 2] # Each model trains once per seed. Use five or more for a paper.

train:
  batch_size: 32 # Small tables need small batches to get enough updates.

select: # Fitted on validation rows, then frozen.
  weights: equal # equal, best or greedy
  threshold: 0.5 # Or f1, youden, or a floor such as {recall: 0.95}.
