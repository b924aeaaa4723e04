"""The header that GX2, the Wii U's graphics library, keeps with each shader."""
