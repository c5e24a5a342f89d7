"""Whether a value that stands nowhere follows from the evidence."""
