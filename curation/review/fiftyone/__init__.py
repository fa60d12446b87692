"""Review in FiftyOne's App: the dataset that it shows, its buttons and tags, and its server."""
