import os
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from memreattn import Memory, ModelError, Settings, SettingsError
from memreattn.models import Profile, load_profile, profile
from tests.conftest import SMALL_MODEL


def test_keywords_win_over_variables_which_win_over_the_preset(monkeypatch):
    monkeypatch.setenv("MEMREATTN_PRESET", "fast")
    monkeypatch.setenv("MEMREATTN_CACHE_BYTES", "1GiB")
    monkeypatch.setenv("MEMREATTN_ANSWERER", "from-variable")
    assert (Settings().model, Settings().cache_bytes, Settings().answerer) == (SMALL_MODEL, 2**30, "from-variable")
    assert Settings(answerer="from-keyword").answerer == "from-keyword"


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"embeder": "x"}, "Did you mean 'embedder'"),
        ({"preset": "quick"}, "'quick' for the setting 'preset'"),
        ({"user": None}, "setting 'user'"),
        ({"cache_bytes": -1}, "setting 'cache_bytes'"),
        ({"answerer_url": "http://127.0.0.1:1/v1"}, "also set answerer"),
    ],
)
def test_a_bad_setting_is_named(keywords, cause):
    with pytest.raises(SettingsError, match=cause):
        Memory(":memory:", **keywords)


def test_a_misspelt_variable_is_named(monkeypatch):
    monkeypatch.setenv("MEMREATTN_PRESETT", "fast")
    with pytest.raises(SettingsError, match="MEMREATTN_PRESETT"):
        Settings()


@pytest.mark.parametrize(("given", "used"), [(1, 0.5), (0, 0), (4, 2)])
def test_attention_weighs_what_the_profile_says_times_the_setting(given, used):
    with Memory(":memory:", model=SMALL_MODEL, attention_weight=given) as memory:
        memory.add(["I adopted a beagle.", "The wedding is in Porto."])
        reading = memory.read("Where is the wedding?")
    whole = replace(reading, attention_weight=1).parts()["reattn"]
    assert whole.any() and reading.parts()["reattn"].tolist() == pytest.approx((used * whole).tolist())


def test_other_heads_do_not_inherit_the_weight():
    assert load_profile(Settings(model=SMALL_MODEL, heads=[(3, 0)])).attention_weight == 1


def test_seven_models_have_profiles():
    profiles = [Profile.model_validate_json(path.read_bytes()) for path in profile._BUNDLED.iterdir()]
    assert (
        sorted((each.layout, len(each.heads)) for each in profiles)
        == [("paged", 4), ("paged", 5)] + [("whole", 16)] * 5
    )
    assert all(each.sources.keys() >= {"heads", "layout", "page_tokens"} for each in profiles)


@pytest.mark.parametrize(
    ("keywords", "error", "cause"),
    [
        ({"model": "./no/such/folder"}, ModelError, "Cannot load the model './no/such/folder'"),
        ({"embedder": "./no/such/folder"}, ModelError, "Cannot load the model './no/such/folder'"),
        ({"heads": [(99, 0)]}, ModelError, r"no head \(99, 0\)"),
        ({"device": "abacus"}, SettingsError, "device 'abacus' cannot be used"),
    ],
)
def test_a_model_that_cannot_be_loaded_loses_nothing(keywords, error, cause):
    with Memory(":memory:", preset="fast", **keywords) as memory:
        memory.add("Kept all the same.")
        with pytest.raises(error, match=cause):
            memory.search("kept")
        assert [message.content for message in memory.messages()] == ["Kept all the same."]


def test_a_folder_with_no_model_is_named(tmp_path):
    with pytest.raises(ModelError, match=tmp_path.name):
        load_profile(Settings(model=tmp_path))


def test_cached_models_start_quietly_and_ask_nothing_of_the_network(memory):
    memory.add("I adopted a beagle.")
    memory.ask("What did I adopt?")
    program = "import sys, memreattn; print(len(memreattn.Memory(sys.argv[1]).ask('What did I adopt?').sources))"
    with socket.create_server(("127.0.0.1", 0)) as hub:
        environment = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}",
            "MEMREATTN_PRESET": "fast",
            "MEMREATTN_ANSWERER": SMALL_MODEL,
            "MEMREATTN_ANSWER_TOKENS": "2",
        }
        command = [sys.executable, "-c", program, memory.settings.store]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()
    assert (done.stdout, done.stderr) == ("1\n", "")
