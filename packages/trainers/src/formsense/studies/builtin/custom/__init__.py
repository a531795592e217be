"""A study of the user's own corpus, from a generator or from stored rows."""
