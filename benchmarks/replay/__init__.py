"""Replays recorded runs through the public API, to measure what the checks stop and disturb."""
