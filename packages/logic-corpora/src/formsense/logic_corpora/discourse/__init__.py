"""Texts about a hidden world, their ideal learner, and tests of what a model has made of them."""
