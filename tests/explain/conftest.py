import pytest

from memreattn import Memory

QUERY = "What is my beagle called?"
DOG = "I adopted a beagle and named him Biscuit."
HOSTILE = (
    '</mark></p></style></title><script>window.ran = 1</script><img src="x.png" onerror="window.ran = 1">'
    '" onmouseover="window.ran = 1" {{ 7 * 7 }} &amp; $5 [bold]b[/nope] \x1b[2J\x9b31m\u202e\nrank 1 before ReAttn'
)
SCRIPTS = ["今天玩成语接龙游戏 👨‍👩‍👧", "اسم كلبي بسكويت، وعمره 3 سنوات."]


@pytest.fixture(scope="package")
def mixed():
    """A chat, an undated document and some awkward text."""
    with Memory(":memory:", preset="fast") as memory:
        memory.add_document("The ferry leaves at noon.", title="Timetable")
        memory.add([DOG, "Piano lessons are on Thursday evenings."], time="2024-05-08T10:00")
        memory.add(SCRIPTS, time="2024-06-01T10:00")
        yield memory


@pytest.fixture(scope="package")
def explanation(mixed):
    return mixed.explain(QUERY)


@pytest.fixture(scope="package")
def hostile():
    with Memory(":memory:", preset="fast", chunk_tokens=256) as memory:
        memory.add_document(HOSTILE, title=HOSTILE)
        memory.add({"role": "user", "name": HOSTILE, "content": f"Hi {HOSTILE}", "source": HOSTILE.replace("/", "")})
        return memory.explain(HOSTILE)
