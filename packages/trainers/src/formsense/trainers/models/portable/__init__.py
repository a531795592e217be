"""Our own models. Saving one copies these files into its folder, so that it loads without formsense.

They may therefore import only torch, transformers, NumPy and each other, as `from .name import ...`.
"""
