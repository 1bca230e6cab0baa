"""The built-in optimisers, one to a file. They use only what `Optimiser` offers to everyone."""
