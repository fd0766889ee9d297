"""Where events and packets go."""
