"""The contracts that a format fulfils, and the parts that any format can use."""
