"""What only this study measures, a file each."""
