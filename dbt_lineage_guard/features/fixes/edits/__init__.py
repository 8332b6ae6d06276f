"""Turns planned changes into the new text of files."""
