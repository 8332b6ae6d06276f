"""What a query's joins and groupings say about keys."""
