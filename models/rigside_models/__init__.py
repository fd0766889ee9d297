"""Estimators, the array code that predicts with them, and the model file. Knows no rig."""
