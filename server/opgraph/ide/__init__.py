"""Editor features, one to a file: an analysis and an offset in, plain data out."""
