"""A summary that kills its worker. Each new worker imports it, so it stands apart from the tests' slow imports."""

import os


def die_on_poison(analysis, text):
    if "poison" in text.text:
        os._exit(1)
    return analysis.model.main.name
