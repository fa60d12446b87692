"""Whether a camera can see: blind, turned, frozen or overloaded. None of it needs a model."""
