"""`relationships`: the keys that tables are joined on."""
