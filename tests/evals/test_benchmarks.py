"""Each benchmark, end to end, on tiny model-written files in its own format."""

import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pyarrow
import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from evals.__main__ import app
from evals.benchmarks import BENCHMARKS
from evals.benchmarks.files import fetch
from memreattn import InputError
from tests.conftest import SMALL_MODEL

BEAGLE, BREAD, PORTO = "I adopted a beagle named Biscuit.", "Bake bread in a hot pot.", "The wedding is in Porto."
QUICK = ["--set", f"model={SMALL_MODEL}", "--set", f"answerer={SMALL_MODEL}", "--set", "answer_tokens=8"]


@pytest.fixture
def save(tmp_path):
    def saved(name, data):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(data if isinstance(data, str) else json.dumps(data))
        return tmp_path / name

    return saved


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def evaluate(out):
    def lines(benchmark, path, *options):
        CliRunner().invoke(app, [benchmark, str(path), "--out", str(out), *QUICK, *options], catch_exceptions=False)
        return [json.loads(line) for line in (out / "questions.jsonl").read_text().splitlines()]

    return lines


@pytest.fixture
def locomo(save):
    turns = [
        {"speaker": "Ann", "dia_id": "D1:1", "text": "Look!", "blip_caption": "a beagle named Biscuit"},
        {"speaker": "Bo", "dia_id": "D1:2", "text": BREAD},
        {"speaker": "Ann", "dia_id": "D1:3", "text": PORTO},
    ]
    questions = [
        {"question": "What is the beagle's name?", "answer": "Biscuit", "evidence": ["D1:1"], "category": 4},
        {
            "question": "Where is the wedding, and the bread?",
            "answer": 2,
            "evidence": ["D1:2; D1:03", "D9:9"],
            "category": 1,
        },
        {"question": "What is Bo's cat called?", "adversarial_answer": "Tom", "evidence": ["D1:1"], "category": 5},
    ]
    conversation = {"speaker_a": "Ann", "session_1": turns, "session_1_date_time": "1:56 pm on 8 May, 2023"}
    return save("locomo.json", [{"sample_id": "c", "conversation": conversation, "qa": questions}])


def test_locomo_with_every_system(evaluate, locomo, out):
    groups, answers = "stack,default,plain,fast,icr", "default,stack,gold evidence,full context"
    single, multiple, adversarial = evaluate("locomo", locomo, "--systems", groups, "--answers", answers)
    assert (multiple["gold"], adversarial["gold"]) == ({"turn": {"D1:2": 1, "D1:3": 1}}, {})
    for system in "BM25", "dense", "shortlist", "stack", "default", "fast":
        assert single["systems"][system]["units"]["turn"]["R@1"] == 1
    assert {"ICR", "ICR + ReAttn", "QRHead + IDF", "QRHead + entropy"} < single["systems"].keys()
    assert 0 < single["systems"]["gold evidence"]["tokens"] < single["systems"]["full context"]["tokens"]
    report = (out / "report.md").read_text()
    assert "| default | 2 |" in report and "## Answers" in report and "by words shared" in report
    assert (out / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_qrhead_scored_from_icrs_read_equals_its_own_read(evaluate, locomo, tmp_path):
    exact = ["--limit", "1", "--set", "dtype=float32"]
    evaluate("locomo", locomo, "--systems", "icr", *exact)
    shared, own = (
        line["systems"]["QRHead + ReAttn"] for line in evaluate("locomo", locomo, "--systems", "qrhead", *exact)
    )
    assert shared["units"] == own["units"]


def test_a_run_resumes_after_a_kill_and_refuses_other_settings(evaluate, locomo, out):
    [first] = evaluate("locomo", locomo, "--systems", "stack", "--limit", "1")
    with (out / "questions.jsonl").open("a") as journal:
        journal.write('{"id": "c/1", "sys')
    again, second = evaluate("locomo", locomo, "--systems", "stack")
    assert (again, second["id"]) == (first, "c/1")
    assert json.loads((out / "run.json").read_text())["commits"]
    with pytest.raises(InputError, match="another 'stack'"):
        evaluate("locomo", locomo, "--systems", "stack", "--set", "chunk_tokens=64")


def test_longmemeval(evaluate, save, out):
    sessions = [
        [{"role": "user", "content": BREAD}, {"role": "assistant", "content": "Good tip."}],
        [],
        [{"role": "user", "content": BEAGLE, "has_answer": True}, {"role": "assistant", "content": "Lovely dog."}],
    ]
    shared = {
        "question_type": "single-session-user",
        "question": "What is my beagle's name?",
        "question_date": "2023/05/30 (Tue) 16:42",
        "haystack_session_ids": ["s", "s", "answer_1"],
        "haystack_dates": ["2023/05/20 (Sat) 02:21"] * 3,
        "haystack_sessions": sessions,
    }
    ids_and_answers = [("one_abs", "Not said"), ("two", 7)]
    path = save("lme.json", [shared | {"question_id": id_, "answer": answer} for id_, answer in ids_and_answers])
    abstention, answerable = evaluate("longmemeval", path, "--systems", "stack,default", "--answers", "default")
    assert (abstention["gold"], answerable["reference"]) == ({}, "7")
    assert answerable["gold"] == {"round": {"2/1": 1}, "turn": {"2/0": 1}, "session": {"answer_1": 1}}
    assert answerable["systems"]["default"]["units"]["round"]["top"] == ["2/1", "0/1"]
    hypotheses = [json.loads(line) for line in (out / "hypotheses-default.jsonl").read_text().splitlines()]
    assert [(line["question_id"], *line) for line in hypotheses] == [
        (id_, "question_id", "hypothesis") for id_, _ in ids_and_answers
    ]
    assert "| another question's answer | 1 |" in (out / "report.md").read_text()


CLAIMS = {"true_claim": "The wedding is in Porto.", "false_claim": "The wedding is in Oslo."}


def test_clipper(evaluate, save, out):
    path = save(
        "clipper.json", [{"book_id": 7, "chapters": [BREAD, PORTO], "claims": [CLAIMS | {"chapters": [2]}] * 2}]
    )
    true, false = evaluate("clipper", path, "--systems", "stack,default", "--answers", "default", "--limit", "1")
    assert true["pair"] == false["pair"] and (true["reference"], false["reference"]) == ("true", "false")
    assert true["systems"]["default"]["units"]["chapter"]["top"] == ["2", "1"]
    assert "pair accuracy" in (out / "report.md").read_text()


def test_clippers_parquet_has_no_gold_and_scores_answers(evaluate, tmp_path):
    row = CLAIMS | {
        "book_name": "b",
        "messages": [{"role": "user", "content": f"Read <context>{PORTO}</context> Well?"}],
    }
    parquet.write_table(pyarrow.Table.from_pylist([row, row]), tmp_path / "test.parquet")
    lines = evaluate("clipper", tmp_path / "test.parquet", "--systems", "default", "--answers", "default")
    assert [(line["gold"], line["systems"]["default"]["tokens"] > 0) for line in lines] == [({}, True)] * 2


@pytest.fixture
def beir(save):
    corpus = [
        {"_id": str(n), "title": "Note", "text": text} for n, text in enumerate([BREAD, "A beagle barks.", BEAGLE])
    ]
    save("set/corpus.jsonl", "\n".join(map(json.dumps, corpus)))
    save("set/queries.jsonl", json.dumps({"_id": "q", "text": "Who adopted a beagle?"}))
    return save("set/qrels/test.tsv", "query-id\tcorpus-id\tscore\r\nq\t2\t1\r\nq\t1\t0\r\n").parents[1]


def test_beir_by_attention_alone(evaluate, beir):
    [line] = evaluate("beir", beir, "--systems", "default", "--depth", "2", "--set", "fusion=false")
    assert line["systems"]["default"]["units"] == line["systems"]["paged + ReAttn"]["units"]
    assert "attention off" not in line["systems"]


def test_beir(evaluate, beir):
    [line] = evaluate("beir", beir, "--systems", "stack,default,qrhead", "--depth", "2")
    for system in "first stage", "cross-encoder", "default":
        found = line["systems"][system]["units"]["document"]
        assert (found["top"], found["nDCG@10"]) == (["2", "1"], 1)


@pytest.mark.parametrize("benchmark", ["longmemeval", "clipper", "beir"])
def test_qrheads_format(benchmark, save):
    paragraphs = [{"idx": 0, "paragraph_text": BREAD}, {"idx": 1, "title": "Pets", "paragraph_text": BEAGLE}]
    records = [{"idx": 5, "question": "Beagle?", "paragraphs": paragraphs, "gt_docs": [1]}]
    path = save("qr/test-00000-of-00002.json", records)
    save("qr/test-00001-of-00002.json", records)
    corpora = list(BENCHMARKS[benchmark].read(path.parent if benchmark == "clipper" else path, 200))
    [question] = corpora[-1].questions
    [(unit, gold)] = question.gold.items()
    assert [BEAGLE in message.content for message in corpora[-1].messages if message.metadata[unit] in gold] == [True]
    assert corpora[-1].first_stage == (["0", "1"] if benchmark == "beir" else [])
    assert question.answer == ("false" if benchmark == "clipper" else None)


def test_a_file_in_another_format_is_named(evaluate, locomo):
    with pytest.raises(InputError, match="not in a format of longmemeval"):
        evaluate("longmemeval", locomo)


def test_chats(evaluate, save, out):
    messages = [{"id": str(n), "role": "user", "content": text} for n, text in enumerate([BREAD, BEAGLE, PORTO])]
    queries = [
        {"kind": "plain", "query": "What is my dog called?", "gold": ["1"]},
        {"kind": "nothing", "query": "thanks", "gold": []},
    ]
    path = save("chats/one.json", {"split": "report", "language": "en", "messages": messages, "queries": queries})
    plain, nothing = (line["systems"]["default"] for line in evaluate("chats", path.parent))
    assert (plain["first"], plain["empty"], nothing["empty"]) == (True, False, True)
    assert "| plain | 1/1 | 1/1 | 1/1 |" in (out / "report.md").read_text()


def test_a_download_is_kept_and_a_failed_one_is_named(save, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = save("published/data.json", "[]").parent
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            path = fetch(f"{url}/data.json", "data.json")
            with pytest.raises(InputError, match="404"):
                fetch(f"{url}/absent.json", "absent.json")
        finally:
            server.shutdown()
    assert fetch(f"{url}/data.json", "data.json") == path and path.read_text() == "[]"
