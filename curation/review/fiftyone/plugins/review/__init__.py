"""FiftyOne loads this file under a name of its own, so the operators live where we can import them too."""

from curation.review.fiftyone.operators import register

__all__ = ["register"]
