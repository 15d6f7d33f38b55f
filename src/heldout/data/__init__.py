"""From users' files to typed samples, and from samples to a model's inputs."""
