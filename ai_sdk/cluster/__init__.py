"""Agents served by Temporal workers. Needs `pip install 'ai-sdk[cluster]'`."""
