"""Experiments on labelled recordings of real radio."""
