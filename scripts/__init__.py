"""Programs that write pages of the docs. They are not installed."""
