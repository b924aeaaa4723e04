"""IL where it lives: in the strings of C and C++, and in compiled programs."""
