"""The study folder: what it holds, how far each run has come, and how an old one is brought up to date."""
