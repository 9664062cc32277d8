"""Where a route's rows are, and how it pages them."""
