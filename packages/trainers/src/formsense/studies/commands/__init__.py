"""What a user calls: `formsense-study`, `run_study` and `load_study`. Only these ask for a report."""
