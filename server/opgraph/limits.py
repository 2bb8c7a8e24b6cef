"""Limits on what is read and computed. `docs/limits.md` gives each one's effect."""

TEXT_BYTES = 256 * 2**20
NODES = 1_000_000
# Levels of brackets or messages. onnx's own parsers stop at 100 too.
NESTING = 100
# Blocks entered inside one another, through calls and bodies.
CALL_DEPTH = 64
# Statements inferred inside the blocks of one top-level statement, beyond ten times the model's own.
BLOCK_STEPS = 50_000
# A tensor with more elements than this keeps its shape but not its values.
TRACKED_ELEMENTS = 128
# A fed array of integers is kept whole up to this many elements. Of a larger one, the least and the greatest are.
FED_ELEMENTS = 2**16
# Once so many bytes of a file have been read, its further arrays have only their types and shapes read.
FED_ARRAY_BYTES = 2**30
# Elements of a tensor that the file fills by repeating one value, past which `diff` does not compare it.
REPEATED_ELEMENTS = 2**30
# Elements of one input that `rewrite --verify` makes a sample of.
SAMPLE_ELEMENTS = 2**26
# Symbols and operators in one dimension expression.
EXPRESSION_SIZE = 200
RANK = 64
# Sizes of one axis that are tried to solve its conditions, and conditions on several axes that are kept.
SIZES_TRIED = 2**21
JOINT_CONDITIONS = 200
# Results of one node, where its operator does not say how many it has.
RESULTS = 100_000
# Nodes that are scheduled by the exact partial-order sort, whose cost is quadratic.
EXACT_SCHEDULE = 2_500
# Files that are looked at, and opened, to count the models among those that a search passed over.
PASSED_OVER_NAMES = 100_000
PASSED_OVER_OPENED = 1_000
# Bytes of weights that are scanned for a picture, or in a model of the workspace that is not open.
UNASKED_SCAN_BYTES = 256 * 2**20
EDITOR_DIAGNOSTICS = 500
EDITOR_SYMBOLS = 5_000
# Inlay hints, and statements coloured, in one answer.
EDITOR_HINTS = 20_000
# Boxes in one picture. Past it, the rest stays folded.
PICTURE_BOXES = 2_000
# Statements of a model whose picture shows costs, and finds repeated layers without their names.
PICTURE_COSTED_STATEMENTS = 30_000
