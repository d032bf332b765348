"""A repair: its file, what it reads, the guards on that, and its decisions for a table or for one person."""
