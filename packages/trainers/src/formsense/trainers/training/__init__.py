"""The loop, its update and its checkpoints."""
