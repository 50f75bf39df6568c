"""A small binarized image classifier, from training to running."""
