# Breast Cancer Wisconsin: Wolberg, Street and Mangasarian, UCI. Class 0 is malignant.
data:
  path: table.csv
  target: target
  task: binary
  positive: 0

split: {validation: 0.2, test: 0.2}

models:
  linear: {kind: glm}
  lightgbm: {kind: lightgbm}
  forest: {kind: forest, trees: 100}

seeds: [0]
