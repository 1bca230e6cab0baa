"""Gymnasium's MuJoCo v5 tasks, with its models, observations, rewards and endings."""
