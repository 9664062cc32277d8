"""What runs in the child: the app's own Python, from 3.9 on, with none of gqlmcp's dependencies."""
