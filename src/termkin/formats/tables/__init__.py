"""Tables as people save them, to and from frames of text."""

from termkin.formats.tables.columns import find_column, require_column
from termkin.formats.tables.reading import TextTable, read_table, read_texts

__all__ = ["TextTable", "find_column", "read_table", "read_texts", "require_column"]
