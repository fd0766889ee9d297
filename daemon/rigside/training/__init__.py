"""From labelled recordings to models and their scores."""
