"""Reads a task's Python source for the tables that it touches, without running it."""
