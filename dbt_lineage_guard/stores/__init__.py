"""The versioned files that users commit."""
