site_name: glassnet
site_dir: build/site
theme: { name: material, font: false, features: [navigation.sections, content.code.copy] }
validation: { anchors: warn, omitted_files: warn }
exclude_docs: "*.py\n__pycache__/"
hooks: [docs/commands.py]
markdown_extensions: [pymdownx.superfences, tables]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options: { show_root_heading: true, show_source: false, heading_level: 3, docstring_options: { warnings: false } }
nav:
  - index.md
  - Tutorials: [tutorials/husky-and-wolf.md, tutorials/sports.md, tutorials/course.md, tutorials/driving.md]
  - Audit and repair: [guides/audit.md, guides/findings.md, guides/shortcuts.md, guides/new-images.md, guides/repair.md]
  - Your model and data: [guides/models.md, guides/data.md]
  - Look inside, and break it: [guides/explain.md, guides/features.md, guides/attacks.md, guides/lab.md]
  - Train: [guides/training.md, guides/sequential.md, guides/tables.md, guides/sequences.md]
  - reference.md
  - measurements.md
  - architecture.md
