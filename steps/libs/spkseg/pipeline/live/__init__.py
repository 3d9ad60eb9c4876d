"""Listening: sources of live audio, the loop that labels it, and the run that it leaves."""
