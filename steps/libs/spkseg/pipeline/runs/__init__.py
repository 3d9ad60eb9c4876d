"""What is done with a finished run: scoring, exporting, naming and linking."""
