"""The fire or no-fire classifier: a CNN's features, and an SVM on them."""
