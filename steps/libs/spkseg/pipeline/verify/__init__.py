"""Training background models and scoring trials."""
