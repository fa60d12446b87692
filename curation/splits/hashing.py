"""A split from a hash of the group's name, for what needs one before curation."""

import hashlib

from curation.dataset import Split

SHARES = (0.6, 0.2, 0.2)


def chance(key: str) -> float:
    """A number in [0, 1) that depends on the key alone, on any machine."""
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:6]) / 2**48


def split_of(group: str) -> Split:
    """The 6:2:2 split of a group that must be assigned before curation, such as a background photograph's."""
    drawn = chance(group)
    return "train" if drawn < SHARES[0] else "val" if drawn < SHARES[0] + SHARES[1] else "test"
