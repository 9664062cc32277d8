"""The checks that every request to MCP or /graphql passes."""
