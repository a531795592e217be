"""The comparisons that a study file asks for, in its [[contrast]] tables."""
