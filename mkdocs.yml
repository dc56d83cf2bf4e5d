site_name: koh-calibration
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions: [attr_list, tables, pymdownx.superfences, { toc: { permalink: true } }]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: { show_source: false, show_bases: false, filters: ["!^_"] }
nav:
  - index.md
  - For auditors:
      - tutorial.md
      - study-file.md
      - bills-and-weather.md
      - hpxml.md
      - building.md
      - simulators.md
      - measures.md
      - prices.md
      - report.md
      - savings.md
      - verification.md
      - portfolios.md
  - For researchers:
      - calibration.md
      - pymc.md
      - migrating.md
      - checks.md
      - mathematics.md
      - error-model.md
      - hourly.md
      - greybox.md
      - gaussian-processes.md
  - Evidence: [accuracy.md, speed.md, limits.md, case-studies.md, data.md]
  - Reference: [api.md, glossary.md, architecture.md]
