"""What memory adds to a run, beside the peers: `python -m benchmarks.memory_peers [PEERS' PYTHON]`.

It uses the mock and the agents of `benchmarks/speed`, so run `make bench` once for the peers.
Each run has ten steps and a wording of its own. A peer with a memory searches its own store before
a run and adds the run afterwards, with the ONNX model that ai_sdk uses.
"""

import importlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path[0] = str(ROOT / "benchmarks/speed")
from chain import KEY, answer, task  # noqa: E402

STEPS, RUNS, ROUNDS = 10, 50, 3
WORDS = "please quickly kindly now today again carefully first then simply just also".split()  # noqa: SIM905
embedding_seconds = 0.0


def timed(embed):
    def wrapped(*arguments):
        global embedding_seconds
        began, vectors = time.thread_time(), embed(*arguments)
        embedding_seconds += time.thread_time() - began
        return vectors

    return wrapped


def peers_embedder():
    import numpy as np
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    def file(name):
        return hf_hub_download("Xenova/all-MiniLM-L6-v2", name, local_files_only=True)

    tokenizer, options = Tokenizer.from_file(file("tokenizer.json")), onnxruntime.SessionOptions()
    tokenizer.enable_padding()  # to the longest text, in place of the file's fixed length
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file("onnx/model.onnx"), options)

    def embed(text):
        ids = np.array([tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return session.run(None, inputs)[0][0].mean(axis=0).tolist()

    return timed(embed)


def plain(module, name="Peer"):
    return lambda url: getattr(importlib.import_module(f"contenders.{module}"), name)(url).run


def ours(url):
    from ai_sdk.memory.embedding import Embedder

    Embedder.__call__ = timed(Embedder.__call__)
    return plain("ours", "Remembering")(url)


def langgraph(url):
    import pysqlite3 as sqlite3  # the store loads an extension, which not every Python allows
    from langgraph.store.sqlite import SqliteStore

    run, embed = plain("langchain")(url), peers_embedder()
    index = {"dims": 384, "embed": lambda texts: list(map(embed, texts)), "fields": ["task"]}
    store = SqliteStore(sqlite3.connect("store.db", isolation_level=None), index=index)
    store.setup()

    def remembering(text, session):
        found = [item.value for item in store.search(("runs",), query=text, limit=1)]
        given = run(f"{found}\n{text}", session)
        store.put(("runs",), session, {"task": text, "answer": given})
        return given

    return remembering


def agno(url):
    from agno.knowledge.embedder.base import Embedder
    from agno.knowledge.knowledge import Knowledge
    from agno.vectordb.chroma import ChromaDb
    from chromadb import Settings

    run, embed, embedder = plain("agno")(url), peers_embedder(), Embedder(dimensions=384)
    embedder.get_embedding, embedder.get_embedding_and_usage = embed, lambda it: (embed(it), None)
    options = {"persistent_client": True, "settings": Settings(anonymized_telemetry=False)}
    knowledge = Knowledge(vector_db=ChromaDb("runs", embedder=embedder, path="chroma", **options))

    def remembering(text, session):
        found = [document.content for document in knowledge.search(text, max_results=1)]
        assert found or session.startswith("0-")
        given = run(f"{found}\n{text}", session)
        knowledge.insert(name=session, text_content=text, metadata={"answer": given})
        return given

    return remembering


CONTENDERS = {
    "ai_sdk": plain("ours", "Readme"),
    "ai_sdk with memory": ours,
    "agno": plain("agno"),
    "agno with Knowledge on Chroma": agno,
    "smolagents": plain("smolagents"),
    "langchain with SqliteStore": langgraph,
}


def measure(name, url, runs):
    """In a process of its own: the CPU until the first answer, and then for each further step."""
    run, rng = CONTENDERS[name](url), random.Random(runs)

    def solve(job):
        text = f"{' '.join(rng.sample(WORDS, 5))}: {task(job, STEPS if job else 1)}"
        assert run(text, f"{job}-{runs}").endswith(answer(job, STEPS if job else 1))
        return time.process_time(), embedding_seconds

    start = solve(0)[0]
    if not runs:
        return {"start (s)": start}
    (cpu, embedding), *_, (last_cpu, last_embedding) = map(solve, range(1, runs + 2))
    whole, embedding = last_cpu - cpu, last_embedding - embedding
    scale = 1000 / runs / STEPS
    return {"step (ms)": whole * scale, "embedding apart": (whole - embedding) * scale}


def main(peers=ROOT / ".cache/speed/peers/bin/python"):
    samples = defaultdict(lambda: defaultdict(list))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, Path(sys.path[0], "mock.py")], **pipes) as mock:
        url = f"http://127.0.0.1:{int(mock.stdout.readline())}/v1"
        kept = {k: v for k, v in os.environ.items() if k.startswith(("PATH", "HOME", "HF_"))}
        env = kept | {"PYTHONPATH": str(ROOT), "OPENAI_BASE_URL": url, "OPENAI_API_KEY": KEY}
        for name in [*CONTENDERS] * ROUNDS:
            python = sys.executable if name.startswith("ai_sdk") else peers
            with tempfile.TemporaryDirectory() as folder:
                for runs in (RUNS, 0):  # so that the start finds a memory
                    command = [python, __file__, name, url, str(runs)]
                    output = subprocess.check_output(command, cwd=folder, env=env, text=True)
                    print(name, line := output.splitlines()[-1], file=sys.stderr)
                    for figure, value in json.loads(line).items():
                        samples[name][figure].append(value)
    for name, figures in samples.items():
        print(f"{name:32}", *(f"{it} {statistics.median(figures[it]):.2f} " for it in figures))
    print(f"Load average: {os.getloadavg()[1]:.1f}")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(main(*sys.argv[1:]))
    print(f"\n{json.dumps(measure(sys.argv[1], sys.argv[2], int(sys.argv[3])))}", flush=True)
    os._exit(0)  # a peer's database thread would keep the process alive
