"""Long training runs."""
