"""The loop that every agent runs, and what it is made of."""
