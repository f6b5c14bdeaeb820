"""`torchferry run`: converts into a cache, and runs the project on the target where it lies."""
