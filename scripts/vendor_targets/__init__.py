"""Makes the tables of the targets other than onnxruntime on the CPU, from probes or from their makers' documents."""
