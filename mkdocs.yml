site_name: heldout
site_description: From a data set to a model score that will hold up.
strict: true
use_directory_urls: false # The pages then also open from a folder, with no server.
theme: {name: mkdocs, color_mode: auto, highlightjs: false, navigation_depth: 3}
plugins: [search]
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/
markdown_extensions: [sane_lists, {toc: {permalink: true}}]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Recipes:
      - clinical.md
      - published-models.md
      - survival.md
      - text.md
      - images.md
      - networks.md
      - time.md
      - clusters.md
  - How it works: [splits.md, seal.md, intervals.md, contract.md]
  - Reference: [reading.md, models.md, metrics.md, results.md, commands.md, python.md, config.md]
  - Measurements: [evidence.md, presets.md, performance.md]
  - development.md
