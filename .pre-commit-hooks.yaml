- id: opgraph
  name: opgraph
  description: Check neural-network graphs.
  # Models are told by content, so the hook is given files that may be no model at all.
  entry: opgraph check --skip-unrecognised
  language: python
  files: (?i)\.(onnx|onnxtxt|onnxtext|onnxjson|textproto|txtpb|prototxt|pbtxt|pb|meta|json|model|dnn|cmf)$
  require_serial: true
