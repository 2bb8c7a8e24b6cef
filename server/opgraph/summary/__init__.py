"""What a model takes, gives and costs: the facts as `schemas/summary.schema.json` describes them, and their text."""
