"""Reading and editing for the formats that store a model as protobuf messages."""
