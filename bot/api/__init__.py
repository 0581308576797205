"""The HTTP API and the MCP server. A process loads models and the MCP SDK for them only once they are used."""
