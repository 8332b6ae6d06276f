"""Holds the data graph against the schedule graph."""
