"""Recipes and their components, the Lightning modules and callbacks that run them, and the interventions."""
