"""`rebuild`: what to run again, in order."""
