# `make docs` builds the manual with these settings. hooks.py makes the navigation from docs/README.md.
site_name: Sluicegate
docs_dir: ../../docs
site_dir: ../../target/site
use_directory_urls: false
strict: true
hooks: [hooks.py]
exclude_docs: __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  custom_dir: theme
  # The theme would load its fonts from another host.
  font: false
  icon: { logo: material/waves }
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: teal
      accent: teal
      toggle: { icon: material/weather-night, name: Use dark colours }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal
      accent: teal
      toggle: { icon: material/weather-sunny, name: Use light colours }
extra_css: [manual.css]
extra: { generator: false }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # Headings get the anchors that they have on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }
