"""Shape arithmetic that all frameworks share: types in, types out, with small tensors' values and axis roles.

    axes          checking axes and ranks, and describing operands in messages
    tensors       building types with values, and reading values back
    elements      arithmetic on single elements
    progressions  ranges and filled tensors of any size
    elementwise   broadcasting
    products      matmul and einsum
    windows       convolution and pooling
    reductions    reducing axes
    reshaping     reshape, flatten, squeeze, unsqueeze, transpose
    indexing      slice and the gathers
    assembling    concat, stack, split, tile, pad
    creation      shape_of, fill, arange
    requirements  what an operator requires of sizes
    errors        ShapeError and UndecidedError
    declarations  comparing declared types with inferred ones
    joining       merging the types of two branches
    symbols       the symbols within a type
    geometry      what the receptive field is computed from

A function raises ShapeError only if no sizes could make its operands fit, and gives unknowns for what it cannot tell.
Its `at` argument says which of the node's inputs the operands are, so that messages can name them.
"""
