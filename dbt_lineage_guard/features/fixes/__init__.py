"""`suggest`, `review`, `accept`, `reject`, `apply`, `sensors` and `baseline`."""
