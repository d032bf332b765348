"""What the report formats fill in: the HTML page, and the facts that every format states."""
