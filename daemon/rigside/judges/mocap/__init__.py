"""What the judges of motion capture share."""
