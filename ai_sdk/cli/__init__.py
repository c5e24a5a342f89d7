"""The `ai-sdk` command."""
