"""Arguments to settings, and results to messages."""
