"""What can be measured on a built corpus, or on a model's samples, without a model."""
