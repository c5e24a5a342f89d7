"""Sandboxed Python that calls an agent's tools: the model's own code, and learnt routines."""
