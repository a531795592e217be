"""What a custom study measures, a file each."""
