"""The speed benchmark at a tiny scale, on the bundled history. What is checked is what was timed, not how long."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest
from typer.testing import CliRunner

from evals.__main__ import app
from evals.speed.bench import Bench
from evals.speed.report import markdown
from evals.speed.results import Row
from memreattn import InputError
from tests.conftest import SMALL_MODEL

HISTORY = [
    json.loads(line) for line in (Path(__file__).parents[2] / "examples/data/history.jsonl").read_text().splitlines()
]
QUESTIONS = ["Where do I live?", "What do I want to learn?"]
SMALL = {"model": SMALL_MODEL, "answerer": SMALL_MODEL}
SCALE = 0.003

needs_linux = pytest.mark.skipif(not Path("/proc/self/clear_refs").exists(), reason="memory is gauged through /proc")


@pytest.fixture
def paths(tmp_path):
    turns = [{"speaker": "Nadia", "dia_id": f"D1:{n}", "text": each["content"]} for n, each in enumerate(HISTORY)]
    locomo = {
        "sample_id": "conv-41",
        "conversation": {"session_1": turns, "session_1_date_time": "1:56 pm on 8 May, 2023"},
        "qa": [
            {"question": text, "answer": "", "evidence": [f"D1:{turn}"], "category": 4}
            for text, turn in zip(QUESTIONS, (0, 2), strict=True)
        ],
    }
    longmemeval = [
        {
            "question_id": text,
            "question_type": "single-session-user",
            "question": text,
            "answer": "",
            "question_date": "2023/05/30 (Tue) 16:42",
            "haystack_session_ids": ["s"],
            "haystack_dates": ["2023/05/20 (Sat) 02:21"],
            "haystack_sessions": [HISTORY],
        }
        for text in QUESTIONS
    ]
    for name, records in ("locomo", [locomo]), ("longmemeval", longmemeval):
        (tmp_path / f"{name}.json").write_text(json.dumps(records))
    return {name: tmp_path / f"{name}.json" for name in ("locomo", "longmemeval")}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def speed(paths, out):
    def records(*options, settings=SMALL):
        data = [f"--{name}={path}" for name, path in paths.items()]
        command = ["speed", f"--out={out}", f"--scale={SCALE}", *data, *(f"--set={k}={v}" for k, v in settings.items())]
        CliRunner().invoke(app, [*command, *options], catch_exceptions=False)
        return [json.loads(line) for line in (out / "questions.jsonl").read_text().splitlines()]

    return records


def test_warm_rows_are_warm_and_cold_rows_are_cold(speed, out):
    names = "search,prefill,cold,distinct,append,paper,reranker,answering,threads,chart"
    records = {record["name"]: record for record in speed("--only", names)}
    hit_rates = {name: [row["hit_rate"] for row in record["rows"]] for name, record in records.items()}
    assert hit_rates["search"] == hit_rates["distinct"] == hit_rates["answering"] == [1, 1]
    assert hit_rates["paper"] == hit_rates["reranker"] == [0, 1] and hit_rates["cold"] == [0]
    assert all(row["cold"] for record in records.values() for row in record["rows"] if row["hit_rate"])
    points = records["chart"]["points"]
    assert {point["system"] for point in points} == {"the stack", "shortlist alone", "default", "fast"}
    assert {point["recall"] for point in points} == {1}  # The history has under ten turns.
    assert (out / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert not list(out.glob("scratch*"))


def test_a_cold_search_finds_no_page_of_a_warmed_store(paths, tmp_path):
    with ExitStack() as closer:
        history = Bench(SMALL, SCALE, tmp_path, closer, paths, "conv-41").locomo
        history.warmed(SMALL)
        assert history.cold(SMALL).hit_rate == 0


def test_a_run_keeps_the_latest_of_each_row_and_refuses_another_scale(speed, out):
    speed("--only", "import,reranker")
    *_, again = speed("--only", "import")
    report = (out / "report.md").read_text()
    assert report.count("| importing 300 messages |") == report.count("`Reranker` on") == 1
    assert f"| {again['rows'][0]['ours']:.3g} s |" in report
    with pytest.raises(InputError, match="another 'scale'"):
        speed("--scale", "0.5")


@needs_linux
def test_a_shape_needs_no_download_and_a_finished_run_is_not_repeated(speed, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    options = "--device=cpu", "--shape=tiny", "--tokens=128000"
    [record] = speed(*options, settings={})
    peak, first, later = record["rows"]
    assert (peak["unit"], first["hit_rate"], later["hit_rate"]) == ("GB", 0, 1)
    assert speed(*options, settings={}) == [record]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        (["--only=serach"], "Unknown --only 'serach'. Choose from search"),
        (["--shape=huge"], "Choose from Llama-3.1-8B"),
        (["--conversation=conv-1"], "no conversation 'conv-1'"),
        (["--only=cold", "--scale=1"], "holds under 115,000 tokens"),
    ],
)
def test_bad_options_are_named(speed, options, error):
    with pytest.raises(InputError, match=error):
        speed(*options)


def test_the_table_judges_each_ratio_by_its_bound():
    slow = Row("slow", 0.3, 0.5, "the stack", at_most=0.5, cold=4, hit_rate=0.975, note="Said once.")
    quick = Row("quick", 900, 1000, "products", at_least=0.7, unit="GFLOP/s", note="Said once.")
    text = markdown([slow, quick, Row("alone", 2)], [])
    assert "| slow (1) | 0.3 s | 4 s | 98% | 0.5 s: the stack | 0.6 | ≤ 0.5: **missed** |" in text
    assert "| quick (1) | 900 GFLOP/s |  |  | 1,000 GFLOP/s: products | 0.9 | ≥ 0.7: met |" in text
    assert "| alone | 2 s |  |  |  |  |  |" in text and text.count("Said once.") == 1
