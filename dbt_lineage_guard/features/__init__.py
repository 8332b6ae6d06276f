"""A folder for each job that a user has. It owns its steps, result types, text and stored file."""
