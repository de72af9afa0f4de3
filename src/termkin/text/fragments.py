"""Names from the ends of IRIs, and from labels that are written like them."""

import polars as pl


def fragment_of(ids: pl.Expr) -> pl.Expr:
    return ids.str.extract(r"([^/#:]+)[/#]?$").str.replace_all("%20", "_")


def is_wordy(fragments: pl.Expr) -> pl.Expr:
    """False for opaque codes."""
    return fragments.str.contains(r"\p{Ll}{2}|^\p{L}[\p{L}_-]+$") & ~fragments.str.contains(
        r"^[\da-f-]{16,}$"
    )


def spaced(fragments: pl.Expr) -> pl.Expr:
    """With a space for each underscore and between the humps of camel case."""
    return (
        fragments.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
        .str.replace_all(r"(\p{Lu})(\p{Lu}\p{Ll}{2})", "$1 $2")
        .str.replace_all(r"[_\s]+", " ")
        .str.strip_chars()
    )
