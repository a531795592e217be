"""Where a seed's rows come from: a generator or files, dealt into sets and stored as a dataset folder."""
