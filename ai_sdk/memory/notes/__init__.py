"""Facts and rules, which are recalled for any task that they bear on."""
