"""The declaration of every diagnostic, such as `codes.BAD_ARITY`. `ALL` has them by name."""

from opgraph.diagnostics.codes.declaration import ALL as ALL
from opgraph.diagnostics.codes.declaration import Code as Code
from opgraph.diagnostics.codes.declaration import FixKind as FixKind

# The stars let a new declaration be used without being listed here.
from opgraph.diagnostics.codes.names import *  # noqa: F403
from opgraph.diagnostics.codes.numbers import *  # noqa: F403
from opgraph.diagnostics.codes.operators import *  # noqa: F403
from opgraph.diagnostics.codes.sizes import *  # noqa: F403
from opgraph.diagnostics.codes.targets import *  # noqa: F403
from opgraph.diagnostics.codes.whole_model import *  # noqa: F403
