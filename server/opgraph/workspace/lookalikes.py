"""Says what a file is, when it is not a model that opgraph reads."""

import re
from pathlib import Path

_LFS_POINTER = rb"(\xef\xbb\xbf)?version https://git-lfs"
_ANNEX_POINTER = rb"/annex/objects/"
_SIGNATURES = (
    (rb"(\xef\xbb\xbf)?\s*\Z", "This file is empty. If an exporter wrote it, the export did not finish."),
    (_LFS_POINTER, "This is a Git LFS pointer, not the model. Run `git lfs pull` to fetch the model."),
    (_ANNEX_POINTER, "This is a git-annex pointer, not the model. Run `git annex get` to fetch the model."),
    (
        rb"\xff\xfe|\xfe\xff|\0?([\t-~]\0){8}",
        "This text is saved as UTF-16, which model parsers do not read. Save it as UTF-8.",
    ),
    (
        rb"PK\x03\x04.{26}[^\0]{0,256}?(data\.pkl|\.data/|/archive_format|/code/)|\x80\x02\x8a\x0al\xfc\x9c",
        "This is a PyTorch file. Export the model as a graph first, for example with torch.onnx.export.",
    ),
    (rb"PK\x03\x04", "This is a ZIP archive. Unpack it, and open the model inside."),
    (rb"\x1f\x8b", "This is a gzip archive. Unpack it, and open the model inside."),
    (rb".{4}TFL3", "This is a TFLite model, which opgraph does not read."),
    (rb".{4}ORTM", "This is a model in the ORT format, which opgraph does not read. Open the one it was made from."),
    (rb"GGUF", "This is a GGUF file, which holds weights but no graph."),
    (rb"\x89HDF", "This is an HDF5 file, such as a Keras .h5, which opgraph does not read."),
    (rb"\x93NUMPY", "This is a NumPy array, not a model."),
    (rb'.{4}\0{4}\{"', "This is a safetensors file, which holds weights but no graph."),
    (
        rb"\x80[\x02-\x05]",
        "This is a Python pickle, perhaps from PyTorch. Export the model as a graph first.",
    ),
    (rb"\s*<(?i:!doctype html|html)", "This is a web page, not the model: the download probably failed."),
)


def describe(head: bytes) -> str:
    known = (message for signature, message in _SIGNATURES if re.match(signature, head, re.DOTALL))
    return next(known, "This is not a model in any format that opgraph reads.")


def is_pointer(path: Path) -> bool:
    """Tells whether a file only stands for content that git has yet to fetch."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return re.match(_LFS_POINTER + b"|" + _ANNEX_POINTER, file.read(64)) is not None
    except OSError:
        return False
