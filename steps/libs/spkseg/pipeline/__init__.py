"""Whole tasks: they join files to the layers that work on values."""
