"""`detect`: a model on a user's photographs and videos."""
