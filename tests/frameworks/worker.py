"""Runs models in one framework: a line of JSON for each request, and one for each answer.

It runs in the framework's scratch environment, so it imports nothing of ours.
"""

import json
import sys
import tempfile
import traceback
from pathlib import Path


def run_tensorflow(text, feeds, fetches=None):
    """Runs a GraphDef for `fetches`. Without them, the text is a SavedModel, and its default signature is called."""
    import tensorflow as tf
    from google.protobuf import text_format

    if fetches is None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "saved_model.pbtxt").write_text(text)
            signature = tf.saved_model.load(folder).signatures["serving_default"]
            results = signature(**{name: tf.constant(value) for name, value in feeds.items()})
        return {name: result.numpy().tolist() for name, result in results.items()}
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(text_format.Parse(text, tf.compat.v1.GraphDef()), name="")
        return [result.tolist() for result in session.run(fetches, feeds)]


def run_mxnet(text, arrays, internals=None):
    """Gives a symbol's heads, or else the internal outputs with these names. Every variable must be in `arrays`."""
    import mxnet as mx

    symbol = mx.sym.load_json(text)
    if internals:
        symbol = mx.sym.Group([symbol.get_internals()[name] for name in internals])
    arguments = {name: mx.nd.array(arrays[name]) for name in symbol.list_arguments()}
    states = {name: mx.nd.array(arrays[name]) for name in symbol.list_auxiliary_states()}
    executor = symbol.bind(mx.cpu(), arguments, aux_states=states, grad_req="null")
    return [result.asnumpy().tolist() for result in executor.forward()]


def main(framework):
    run = {"tensorflow": run_tensorflow, "mxnet": run_mxnet}[framework]
    for line in sys.stdin:
        try:
            answer = {"results": run(**json.loads(line))}
        except Exception:
            answer = {"error": traceback.format_exc()}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
