"""Routes and pages, which need the `web` extra."""
