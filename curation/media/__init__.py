"""Finding and decoding images and videos, as users really have them."""
