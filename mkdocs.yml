site_name: causalfair
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
hooks: [docs/hooks.py]
exclude_docs: "*.py\n__pycache__"
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            heading_level: 2
            merge_init_into_class: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - concepts.md
  - Guides: [graphs.md, audits.md, twins.md, ranking.md, gaps_and_rates.md, certificates.md, mitigation.md, fairpfn.md]
  - Inputs: [data.md, models.md]
  - Reference: [api.md, cli.md, methods.md, performance.md, architecture.md]
