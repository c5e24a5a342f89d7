"""What every other package shares: messages, records, run state, errors and interfaces."""
