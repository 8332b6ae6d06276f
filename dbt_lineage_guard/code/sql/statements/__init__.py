"""What each statement of a script does to tables."""
