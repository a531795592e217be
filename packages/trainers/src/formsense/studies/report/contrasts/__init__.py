"""The user's contrasts in the report: an answer with its figure, and a table, for each."""
