import os

import pytest

from opgraph.lsp import uris

pytestmark = pytest.mark.skipif(os.name != "nt", reason="only Windows has drives and shares")


@pytest.mark.parametrize(
    "uri",
    [
        "file:///C:/a%20b/m.onnx",
        "file:///c%3A/a%20b/m.onnx",
        "file://localhost/c:/a%20b/m.onnx",
        "opgraph:/c%3A/a%20b/m.onnx.listing",
    ],
)
def test_a_drive_is_spelt_as_windows_spells_it(uri):
    assert str(uris.path_of(uri)) == r"C:\a b\m.onnx"
    assert uris.listing_uri(uris.path_of(uri)) == "opgraph:///C:/a%20b/m.onnx.listing"


def test_a_file_on_a_share_has_a_listing():
    listing = uris.listing_uri(uris.path_of("file://host/share/m.onnx"))
    assert listing == "opgraph://host/share/m.onnx.listing"
    assert str(uris.path_of(listing)) == r"\\host\share\m.onnx"
