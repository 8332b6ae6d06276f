"""The data graph and the schedule graph, kept apart."""
