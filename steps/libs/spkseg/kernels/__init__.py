"""Compiled kernels, threads and vector lanes."""
