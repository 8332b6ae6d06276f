"""Chooses the fixes. It reads no file and writes none."""
