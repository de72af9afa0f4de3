"""New names into a vocabulary: each joins a concept, or is a new one."""
