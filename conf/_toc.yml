# Within a part, pages follow the `order` in their front matter, then their file names.
format: jb-book
root: index
parts:
  - caption: Tutorials
    chapters:
      - glob: notebooks/*
  - caption: Guide
    chapters:
      - glob: guide/*
  - caption: Reference
    chapters:
      - glob: reference/*
  - caption: Tools
    chapters:
      - glob: tools/*
  - caption: About ilref
    chapters:
      - glob: internals/*
      - glob: benchmarks*
      - glob: changelog*
