"""Serves agents to other programs. The `ai-sdk mcp` command is its only public face."""
