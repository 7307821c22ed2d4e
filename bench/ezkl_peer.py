"""Proves one event of an ONNX model with EZKL, and prints the CPU seconds of proving and verifying.

usage: ezkl_peer.py MODEL EVENTS_NPY
The weights are fixed in the key and the range table is small: EZKL's fastest settings for one event.
"""

import json
import os
import sys
import tempfile
import time

import ezkl
import numpy as np
import onnx


def main(model_path: str, events_path: str) -> None:
    model, event = onnx.load(model_path), np.load(events_path)[0]
    # phaze proves logits, so EZKL is spared the softmax too.
    if model.graph.node[-1].op_type == "Softmax":
        model.graph.output[0].name = model.graph.node.pop().input[0]
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.shape.dim[0].dim_value = 1
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        onnx.save(model, "model.onnx")
        with open("event.json", "w") as file:
            json.dump({"input_data": [event.tolist()]}, file)
        options = ezkl.PyRunArgs()
        options.input_visibility, options.output_visibility, options.param_visibility = "public", "public", "fixed"
        options.decomp_base, options.decomp_legs = 1024, 3
        ezkl.gen_settings("model.onnx", "settings.json", py_run_args=options)
        ezkl.calibrate_settings("event.json", "model.onnx", "settings.json", "resources", scales=[7])
        ezkl.compile_circuit("model.onnx", "circuit", "settings.json")
        with open("settings.json") as file:
            ezkl.gen_srs("srs", json.load(file)["run_args"]["logrows"])
        ezkl.setup("circuit", "verifying.key", "proving.key", srs_path="srs")
        ezkl.gen_witness("event.json", "circuit", "witness.json")
        start = time.process_time()
        ezkl.prove("witness.json", "circuit", "proving.key", "proof.json", srs_path="srs")
        proved = time.process_time()
        if not ezkl.verify("proof.json", "settings.json", "verifying.key", srs_path="srs"):
            sys.exit("EZKL rejected its own proof")
        print(json.dumps({"prove": proved - start, "verify": time.process_time() - proved}))


if __name__ == "__main__":
    main(*sys.argv[1:])
