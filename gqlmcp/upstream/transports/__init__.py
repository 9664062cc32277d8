"""How a request reaches the app: in this process, or over a socket."""
