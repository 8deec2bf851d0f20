"""Results on their way out: tables, the summary and the terminal."""
