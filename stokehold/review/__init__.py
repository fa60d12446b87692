"""Review with the workspace's images and models."""
