"""A fair comparison of models: the same search for each, choices by validation, and one test."""
