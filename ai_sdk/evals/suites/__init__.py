"""Tasks that need no network and bring their own tools."""
