"""Neuron models, wiring, genomes and network files. Nothing here knows of bodies."""
