"""The intermediate representation: scalar operations inside structured control flow."""
