"""What a model's vectors hold, each probe with its controls."""
