"""Mappings to and from the files that people and other systems use."""

from termkin.formats.mappings.file import MappingFile
from termkin.formats.mappings.lines import MAPPING_SCHEMA
from termkin.formats.mappings.reading import read_mapping_file, read_mappings
from termkin.formats.mappings.writing import FORMATS, check_output, write_mappings

__all__ = [
    "FORMATS",
    "MAPPING_SCHEMA",
    "MappingFile",
    "check_output",
    "read_mapping_file",
    "read_mappings",
    "write_mappings",
]
