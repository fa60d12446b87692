"""From records to what a network takes: resized images, their ground truth, and training batches."""
