"""The code of a user's own model. Only `running` runs it, and nothing here imports torch."""
