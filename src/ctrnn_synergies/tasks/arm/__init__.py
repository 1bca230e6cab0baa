"""The planar arm: its body, tasks, presets, shipped controllers, handwriting and experiments."""
