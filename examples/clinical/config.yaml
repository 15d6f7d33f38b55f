# Who will have a poor outcome six months after a subarachnoid haemorrhage?
# docs/clinical.md says where aSAH.csv comes from, and reads the results.

data:
  path: aSAH.csv
  target: outcome
  task: binary
  positive: Poor
  exclude: [gos6] # The outcome was cut from this scale.

split: {folds: 5, repeats: 3, inner_folds: 5, refit: true}

models:
  logistic: {kind: glm, penalty: none} # Without a penalty, odds ratios get intervals.
  forest: {kind: forest}
  grade: {kind: column, column: wfns} # The grade that clinicians already use.

seeds: [0]

select: {weights: stacked, conformal: 0.9}

evaluate:
  reference: grade
  slices: [gender, age]
  importance: true

report:
  title: Outcome after subarachnoid haemorrhage
  rows: patients
  labels: {wfns: WFNS grade, outcome: {Poor: a poor outcome, Good: a good outcome}}
