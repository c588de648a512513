"""A model that stays loaded between commands.

A `host` lends an open library's model over a private socket, and lists itself in the `registry`
under its `identity`. A `client` uses a host whose identity is the one that it would have itself.
"""
