"""Simulated rigs: the far end of the wire, which encodes what the daemon decodes."""
