import json
from importlib.resources import files

import jsonschema

from opgraph.picture.composing import compose
from opgraph.picture.description import as_json
from opgraph.picture.selection import Selection
from opgraph.text.document import TextDocument
from tests.support import analyse, findings

SCHEMA = jsonschema.Draft202012Validator(json.loads((files("opgraph.schemas") / "picture.schema.json").read_text()))


class Drawn:
    """A picture, checked for what renderers rely on, and addressed by names."""

    def __init__(self, text, overrides=None, **choices):
        analysis = analyse(text, overrides)
        self.picture = picture = compose(analysis, findings(analysis), Selection(**choices))
        SCHEMA.validate(json.loads(json.dumps(as_json(picture, TextDocument(text)))))
        by_id = {}
        for box in picture.boxes:
            assert box.id not in by_id
            assert box.parent is None or by_id[box.parent].open
            by_id[box.id] = box
        assert not any(by_id[arrow.source].open or by_id[arrow.target].open for arrow in picture.arrows)
        self.boxes = {box.name: box for box in reversed(picture.boxes)}
        self.arrows = {(by_id[arrow.source].name, by_id[arrow.target].name): arrow for arrow in picture.arrows}
        self.notes = " ".join(picture.notes)

    def of_kind(self, kind):
        return {ends for ends, arrow in self.arrows.items() if arrow.kind == kind}

    def faulty(self):
        return [box.name for box in self.picture.boxes if box.faults]

    def titles(self):
        return [box.title for box in self.picture.boxes]
