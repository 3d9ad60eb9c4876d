"""Training the transmission detector on scenes made from squelched recordings."""
