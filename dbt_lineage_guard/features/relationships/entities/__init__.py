"""The entity graph: which columns refer to which, from the joins that people wrote."""
