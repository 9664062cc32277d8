"""Reads the parts of an OpenAPI document: operations, parameters, bodies, results and schemas."""
