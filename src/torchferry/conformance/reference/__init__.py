"""PyTorch's side: renders samples as source and records what PyTorch does with them."""
