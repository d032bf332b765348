"""Policy text -> statements -> Policy; and the formatter."""
