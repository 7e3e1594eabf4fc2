"""Everything that reaches the disk. docs/storage.md describes the format."""
