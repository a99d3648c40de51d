"""From what a reader returned to examples: the label, the features, and what each value means."""
