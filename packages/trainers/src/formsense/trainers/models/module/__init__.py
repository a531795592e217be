"""A torch module of the user's own, from token ids to logits, made to answer as our language models do."""
