# Wine cultivars: Forina and others, UCI.
data:
  path: table.csv
  target: target
  task: multiclass

split: {validation: 0.2, test: 0.2}

models:
  linear: {kind: glm}
  lightgbm: {kind: lightgbm}
  forest: {kind: forest, trees: 100}

seeds: [0]
