"""From IR to machine code. `book/internals/backend.md` describes the stages."""
