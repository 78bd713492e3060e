"""Tables in: reading, column types, example data sets and synthetic worlds."""
