"""What follows mapping: finding terms by hand, review, and migration to a new release."""
