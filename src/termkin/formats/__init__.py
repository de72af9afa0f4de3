"""Files to and from termkin's types."""
