"""Splitting work into jobs, launching them and gathering their results."""
