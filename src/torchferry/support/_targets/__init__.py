"""One folder for each target. A converted project holds only its own."""
