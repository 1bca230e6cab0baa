"""Legged robots that fetch an object: bodies, tasks, presets, controllers and experiments."""
