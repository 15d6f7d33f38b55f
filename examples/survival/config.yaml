# Recurrence or death within five years of breast cancer surgery: a Cox model that is developed on
# the Rotterdam cohort and validated on the German one. docs/evidence.md describes the two files.

data:
  path: rotterdam.csv
  external: {gbsg: gbsg.csv}
  id: id
  task: survival
  target: years5
  event: event5
  horizon: 4.99 # Follow-up is cut off at 5, and some rows must outlast the horizon.
  features: [size, nodes_capped, nodes_spline, grade3]

split:
  folds: 5
  inner_folds: 5 # Without them, some rows would be set aside for tuning.
  refit: true # The German cohort is predicted by one model, fitted to all of Rotterdam.
  duplicates: independent # Four coarse features make many patients look the same.

models:
  cox: {kind: glm, penalty: none, reference: {size: <=20}}
