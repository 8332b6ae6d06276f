"""`mcp`: the same answers for agents, over the Model Context Protocol."""
