"""From typed columns to a model's inputs. All of it is fitted on training rows alone."""
