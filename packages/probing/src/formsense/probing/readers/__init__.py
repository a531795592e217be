"""Users' files of classes, vectors and learning curves."""
