"""The arm writes text and draws figures, by following a plan of where its pen should be."""
