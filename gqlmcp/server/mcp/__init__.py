"""MCP: tools, resources and the two transports."""
