"""The app in an interpreter of its own: a child process, reached over a private socket."""
