"""The server that `OwsmRecognizer` runs in espnet's environment, where tailtune cannot be imported.

Each line of stdin is the JSON-encoded path of an .npz file of clips. Each line of stdout is their transcripts in JSON.
"""

import json
import os
import sys

import numpy as np


def serve_requests(source: str, language: str, device: str) -> None:
    """Load the model once, and answer requests until stdin is closed."""
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # espnet and its dependencies print to stdout
    sys.stdout = sys.stderr
    from espnet2.bin.s2t_inference import Speech2Text

    greedy_options = {"beam_size": 1, "ctc_weight": 0.0, "maxlenratio": 0.0}
    model = Speech2Text.from_pretrained(
        source, device=device, lang_sym=f"<{language}>", task_sym="<asr>", **greedy_options
    )
    max_seconds = model.preprocessor_conf["speech_length"]
    max_samples = max_seconds * model.preprocessor_conf["fs"]
    for request in sys.stdin:
        with np.load(json.loads(request)) as archive:
            clips = list(archive.values())
        if any(len(clip) > max_samples for clip in clips):
            sys.exit(f"{source} would cut clips off after {max_seconds} s. Choose a model that takes 30 s.")
        texts = [model(clip)[0][3] for clip in clips]  # field 3 has no special tokens
        print(json.dumps(texts), file=responses, flush=True)


if __name__ == "__main__":
    serve_requests(*sys.argv[1:])
