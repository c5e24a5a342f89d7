"""Measure agents on tasks with known answers."""
