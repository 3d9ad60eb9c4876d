"""Text files, atomic writes, stamps and ownership."""
