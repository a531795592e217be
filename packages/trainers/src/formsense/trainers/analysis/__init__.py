"""What can be read off a finished run."""
