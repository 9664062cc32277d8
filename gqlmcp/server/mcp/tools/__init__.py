"""The tools of each mode, apart from the library that serves them."""
