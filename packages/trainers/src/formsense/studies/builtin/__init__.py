"""The four built-in studies. Each is a source, some measures and some claims."""
