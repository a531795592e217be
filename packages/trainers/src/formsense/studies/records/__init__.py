"""The records that every other part passes around. They know no source, measure or study."""
