"""Reports in each format. The built-in formats arrive through the same hook as any plugin's."""
