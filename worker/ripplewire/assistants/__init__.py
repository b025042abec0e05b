"""What assistants speak: MCP, whose tools call the HTTP API with the caller's key, and OpenAI's chat format."""
