"""From a corpus or a user's files to batches of token ids."""
