"""What is measured in each run of the discourse study."""
