from hypothesis import given
from hypothesis import strategies as st

from memreattn.servers.recalled import Recalled

SHORT = "[08 May 2023]\nuser: I adopted a beagle."
LONG = f"{SHORT}\nuser: He is two."


@given(st.lists(st.sampled_from([SHORT, LONG, SHORT[:20], "Hello", " ", "\n"])))
def test_recalled_text_goes_and_all_else_stays(pieces):
    recalled = Recalled()
    for text in (SHORT, LONG, ""):
        recalled.note(text)
    own = "".join(piece for piece in pieces if piece not in (SHORT, LONG))
    assert recalled.removed_from(own) == own
    assert recalled.removed_from("".join(pieces)).strip() == own.strip()
