"""A first policy for a table, from what the user says its columns are. What they leave open is asked, or guessed."""
