"""Scores for each item of each test set: the user's metrics, ours, and the table of items."""
