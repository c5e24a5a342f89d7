"""Audits recorded runs with no judge, to measure what the checks stop and what they disturb."""
