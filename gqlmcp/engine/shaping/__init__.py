"""What the directives do to rows."""
