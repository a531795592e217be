"""From a study file to its checked and named runs."""
