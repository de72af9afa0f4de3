"""The review page and its routes."""

from termkin.web.review.desk import Desk
from termkin.web.review.routes import review_app

__all__ = ["Desk", "review_app"]
