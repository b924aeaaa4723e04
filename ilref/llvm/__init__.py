"""The primitives as LLVM IR, for the native engine and the GCN listing alike."""
