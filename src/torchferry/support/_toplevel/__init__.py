"""What `torch` and its tensors have that is built on the namespaces, such as `nn`."""
