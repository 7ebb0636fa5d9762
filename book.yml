# The book's settings (Jupyter Book's _config.yml) and, under `contents`, its table of contents.
title: sparsebook
author: the sparsebook authors
copyright: "2027"
only_build_toc_files: true

execute:
  execute_notebooks: "off" # `sparsebook build` runs the chapters itself, side by side

parse:
  myst_enable_extensions: [dollarmath]

sphinx:
  config:
    # Jupyter Book's stock list includes thebe, which raises a script error on every page.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.mathjax
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_external_toc
    autodoc_member_order: bysource
    autodoc_typehints: none
    default_role: code
    html_theme_options:
      home_page_in_toc: true
      navigation_with_keys: false # the arrow keys belong to the sliders
      use_download_button: true
    language: en
    myst_heading_anchors: 3
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    nb_output_stderr: remove
    nb_render_markdown_format: myst

contents:
  format: jb-book
  root: notebooks/index
  parts:
    - caption: Dictionaries of covariances
      chapters:
        - file: notebooks/04_sparse_coding
    - caption: Direction finding
      chapters:
        - file: notebooks/10_sensor_arrays
        - file: notebooks/11_l1_svd
        - file: notebooks/12_super_resolution
        - file: notebooks/13_choosing_lambda
        - file: notebooks/14_real_microphones
    - caption: Fast feature pyramids
      chapters:
        - file: notebooks/15_power_law
        - file: notebooks/16_fast_pyramid
        - file: notebooks/17_acf_detector
    - caption: Reference
      chapters:
        - file: docs/claims
        - file: docs/doa
        - file: docs/contributing
