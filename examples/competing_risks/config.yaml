# Recurrence of breast cancer in older women, who may die without one. A Cox model for each cause is
# developed on one cohort and validated on another. docs/evidence.md describes the two files.

data:
  path: breast_development.csv
  external: {validation: breast_validation.csv}
  id: id
  task: survival
  target: time
  event: status
  positive: 1 # Recurrence.
  competing: [2] # Death without it.
  horizon: 5
  more_horizons: [1, 3]

split:
  folds: 5
  inner_folds: 5
  refit: true # The second cohort is predicted by one model, fitted to all of the first.
  duplicates: independent # Four coarse features make some patients look the same.

models:
  cox: {kind: glm, penalty: none, reference: {ncat: negative}}

select:
  threshold: 0.2 # The risk at which one would act, for the net benefit.
