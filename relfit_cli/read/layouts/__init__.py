"""One file a layout. Each turns a table's blocks into batches."""
