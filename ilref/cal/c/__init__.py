"""CAL for programs in C: headers and libraries made from the records, and the bridge from them into Python."""
