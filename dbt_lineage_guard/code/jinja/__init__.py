"""Renders templates in a sandbox."""
