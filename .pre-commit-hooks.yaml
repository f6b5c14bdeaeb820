- id: torchferry-check
  name: torchferry check
  description: Fail when the project gains code that cannot be ported to its target.
  # The whole tree is read, since what a file needs depends on the files that import it.
  entry: torchferry check .
  language: python
  pass_filenames: false
  types_or: [python, jupyter, toml]
