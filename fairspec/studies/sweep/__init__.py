"""What each limit of one rule costs in utility."""
