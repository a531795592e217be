"""Context-free grammars with weights: reading them, drawing sentences, and each sentence's probability."""
