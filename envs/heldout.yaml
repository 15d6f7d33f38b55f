# The libraries that the jobs import. heldout itself comes from the environment of Snakemake.
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - catboost>=1.2.7
  - filelock>=3.13
  - jinja2>=3.1
  - joblib>=1.3
  - lightgbm>=4.5
  - matplotlib-base>=3.9
  - numpy>=2.0
  - pandas>=2.2.2
  - pyarrow>=17
  - pydantic>=2.9
  - python-docx>=1.1
  - pyyaml>=6
  - scikit-learn>=1.6
  - scipy>=1.15
  - pytorch>=2.6
  - rdkit>=2024.3
  - skops>=0.13
  - tqdm>=4.66
  - pip
  - pip:
      - pyreadstat>=1.3.6
      - python-calamine>=0.12
      - rtdl-num-embeddings>=0.0.12
      - tabm>=0.0.3
