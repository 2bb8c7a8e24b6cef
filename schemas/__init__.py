"""Data shipped with opgraph: JSON Schemas, protobuf descriptors and operator tables."""
