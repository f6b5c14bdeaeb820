"""What needs no tensor, so that a target's primitives may use it too."""
