"""People decide on mappings, and the suggestions for the remaining rows follow their decisions."""

from termkin.curation.review.edits import ConflictError, Edit, Seen
from termkin.curation.review.listing import Listing
from termkin.curation.review.review import Review

__all__ = ["ConflictError", "Edit", "Listing", "Review", "Seen"]
