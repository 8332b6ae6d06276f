"""Readers of the user's files. They never import each other."""
