"""Each judge turns frames into judgments, and owns no socket, clock or task."""
