"""People among motion-capture cameras, and the server that streams them."""
