"""Many runs of the trainer, compared: the papers' experiments, and the study of synthetic images."""
