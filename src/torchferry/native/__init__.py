"""`--native`: ports that are written in the target's own layers and functions."""

TARGETS = ("paddle", "mindspore")
