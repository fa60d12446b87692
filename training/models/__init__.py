"""A folder for each kind of model, and what the kinds share.

A kind has two classes. Its settings say what can be known without PyTorch, and build its network. The network
brings its own loss, decoding and validation. `training.settings.ModelSettings` lists the kinds.
"""
