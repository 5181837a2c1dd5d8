import random
import tomllib

import pytest

from boatyard.task.finding import Finding
from boatyard.task.label import Check, Evidence, Label, Status
from boatyard.task.labelling import with_label

TOPS = [
    "",
    '# A comment\nversion = "1.0"\n',
    "metadata.author = 'x'\n",
    "metadata = { author = 'x' }\n",
    "metadata = { boatyard = { seed = 1 } }\n",
    "artifacts = [\n  '/a',  # one\n]\n",
]
TABLES = [
    "[agent]\ntimeout_sec   =   1_000  # long\n",
    "[metadata]\ntext = '''\n[metadata.boatyard.evaluation]\nstatus = 1\n'''\n",
    "[metadata.other]\nwhen = 2020-01-01\n",
    "[metadata.boatyard]\nseed = 0x10\n",
    "[metadata.boatyard.details]\nkind = 'é'\n",
    "[[metadata.boatyard.edits]]\nfile = 'a'\n",
    "[metadata.repo2env.evaluation]\nstatus = 'verified'\n",
    "# About steps\n[[steps]]\nname = 'one'\n[steps.agent]\nuser = 'a'\n",
    "# About the verifier\n[ verifier ]\n\n\n",
]
ODD = "a \"quote\", ''' \\ \x1b[0m \x7f \x00 \r\n é"
LABEL = Label(
    status=Status.NEEDS_REPAIR,
    findings=(Finding(code="leak", place=ODD, message=ODD, fix=""),),
    evidence=Evidence(checks=(Check(kind="nop", result="passed", rewards={ODD: 0.5, "": 1e22}),)),
)


def documents():
    rng = random.Random(0)
    while True:
        text = rng.choice(TOPS) + "".join(rng.sample(TABLES, rng.randint(0, 6)))
        text = text.replace("\n", rng.choice(["\n", "\r\n"]))
        text = text.rstrip() if rng.random() < 0.2 else text
        try:
            tomllib.loads(text)
        except ValueError:
            continue
        yield text


@pytest.mark.parametrize("batch", range(3))
def test_labelling_changes_nothing_else(batch):
    texts = [text for text, _ in zip(documents(), range(300), strict=False)][batch::3]
    for text in texts:
        expected = tomllib.loads(text)
        expected.setdefault("metadata", {}).setdefault("boatyard", {})
        expected["metadata"]["boatyard"]["evaluation"] = LABEL.as_table()
        labelled = with_label(with_label(text, Label(profile="old")), LABEL)
        assert tomllib.loads(labelled) == expected, text
        assert with_label(labelled, LABEL) == labelled, text
        lines = iter(labelled.splitlines())
        kept = (line for line in text.splitlines() if line and not line.startswith("metadata = "))
        assert all(line in lines for line in kept), text
