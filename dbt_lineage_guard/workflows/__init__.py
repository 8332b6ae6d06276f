"""Each command's steps, from files to a result."""
