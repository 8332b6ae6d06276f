"""The cache, files and subprocesses."""
