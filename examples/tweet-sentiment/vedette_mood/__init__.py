"""Short texts become a daily index of their mood."""
