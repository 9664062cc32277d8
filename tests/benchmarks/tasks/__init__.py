"""Whole tasks that a model solves on live services, through gqlmcp and through CodeMode."""
