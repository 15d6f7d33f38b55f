"""Molecules, from SMILES to model inputs."""
