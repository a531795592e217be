"""What a model made of single test rows: a sample for the page, and the kinds of its errors."""
