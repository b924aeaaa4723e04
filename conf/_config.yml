title: ilref
only_build_toc_files: true
execute:
  execute_notebooks: "off"  # ilref/manual/notebooks.py runs them.
parse:
  # No maths, which would load MathJax from another host.
  myst_enable_extensions: [colon_fence, deflist]
sphinx:
  config:
    # Jupyter Book's own list has sphinx_thebe, which puts the address of a CDN in every page.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_external_toc
      - ilref.manual.site
    # Paths are relative to the build's copy of book/, which has a copy of conf/ beside it.
    html_theme: theme
    html_theme_path: [../conf]
    html_theme_options: {}
    html_static_path: [../conf/static]
    html_css_files: [page.css, listing.css, reference.css, workbench-page.css, print.css]
    html_js_files:
      - [ranking.js, {defer: defer}]
      - [search.js, {defer: defer}]
      - [page.js, {defer: defer}]
      - [filters.js, {defer: defer}]
      - [workbench-page.js, {defer: defer}]
    html_copy_source: false
    html_use_index: false
    html_permalinks_icon: "#"
    pygments_style: none
    highlight_language: none
    myst_heading_anchors: 4
    # Draws a notebook's widgets from local files, where MyST-NB would use a CDN.
    nb_ipywidgets_js:
      workbench-widgets.js: {defer: defer}
    nb_merge_streams: true
    suppress_warnings: [myst.domains, etoc.glob]
