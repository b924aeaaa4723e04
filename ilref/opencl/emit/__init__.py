"""From the typed tree to IL text."""
