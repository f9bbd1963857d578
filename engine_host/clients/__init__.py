"""Clients: accounts and logins on the server's side, and the in-process client that bots and tests use.

A client is known to the server only as a component's name and a key, and is reached only by messages.
"""
