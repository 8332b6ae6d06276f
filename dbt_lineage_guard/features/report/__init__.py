"""`report` and `plugin`."""
