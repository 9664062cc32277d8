"""The target or the services of a bridge: loading them, building their graph and reading them again."""
