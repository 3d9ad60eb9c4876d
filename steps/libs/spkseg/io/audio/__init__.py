"""Finding, decoding and writing audio."""
