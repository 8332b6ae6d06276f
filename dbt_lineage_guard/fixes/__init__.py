"""Suggestions, tried on an edited Pipeline, and their edits as text."""
