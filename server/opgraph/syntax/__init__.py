"""Error-tolerant parsers and the protobuf wire walker."""
