"""Questions about models that agree: ways past the product of the models."""
