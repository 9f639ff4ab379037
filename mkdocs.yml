site_name: mtltoolbox
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
extra_css: [style.css]
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: datasets/*.md
hooks: [docs/catalogue.py, docs/repository.py]
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions: [tables, pymdownx.highlight, pymdownx.superfences, toc: {permalink: true}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - Home: index.md
  - Start:
      - first-comparison.md
      - your-data.md
      - methods.md
      - migrating.md
  - Use:
      - estimators.md
      - comparing.md
      - applied.md
      - models.md
      - plots.md
      - command-line.md
      - files.md
      - model-files.md
  - Extend:
      - plugins.md
      - verifying.md
      - architecture.md
      - contributing.md
  - Measured:
      - results.md
      - speed.md
      - scale.md
  - Reference:
      - api.md
      - datasets/README.md
      - changelog.md
