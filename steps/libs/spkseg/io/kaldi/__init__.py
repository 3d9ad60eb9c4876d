"""Kaldi's tables, archives and data directories."""
