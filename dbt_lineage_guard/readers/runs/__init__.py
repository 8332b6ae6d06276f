"""Records of what really ran: OpenLineage events, query histories and task runs."""
