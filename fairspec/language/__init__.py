"""Policy text -> statements -> Policy; and the tools that work on policies alone."""
