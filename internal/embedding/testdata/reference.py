"""What the reference implementations make of texts, for reference_test.go.

reference.py vectors          a line of JSON for each JSON string on stdin, by sentence-transformers
reference.py time MODEL.onnx  for each list of token ids on stdin, ONNX Runtime's processor seconds on one thread
"""

import json
import sys
import time


def vectors() -> None:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    texts: list[str] = [json.loads(line) for line in sys.stdin]
    for text, vector in zip(texts, model.encode(texts), strict=True):
        tokens = model.tokenizer(text, truncation=True, max_length=model.max_seq_length)["input_ids"]
        print(json.dumps({"text": text, "tokens": tokens, "vector": [round(float(x), 4) for x in vector]}, separators=(",", ":")))


def seconds(path: str) -> None:
    import numpy
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    for line in sys.stdin:
        ids = numpy.array([json.loads(line)], dtype=numpy.int64)
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        start = time.process_time()
        session.run(None, inputs)
        print(time.process_time() - start, flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "vectors":
        vectors()
    else:
        seconds(sys.argv[2])
