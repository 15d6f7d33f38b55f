"""The kinds of model. `learner` has what each must provide."""
