import json
import subprocess
import sys
from pathlib import Path

from dataset.labelled import mixed_folder


def report(*arguments, **options):
    command = [Path(sys.executable).with_name("boatyard"), "report", *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_it_says_where_the_page_is(tmp_path):
    mixed_folder(tmp_path / "tasks")
    done = report("tasks", cwd=tmp_path)
    assert (done.returncode, done.stdout.split()[:2]) == (0, ["Wrote", "tasks/report.html"])
    page = tmp_path / "page.html"
    done = report("tasks", "--out", "page.html", "--json", cwd=tmp_path)
    assert json.loads(done.stdout) == {"out": str(page), "bytes": page.stat().st_size}


def test_a_refusal_names_the_way_out(tmp_path):
    (mixed_folder(tmp_path) / "report.html").write_text("Mine")
    done = report(tmp_path)
    assert done.returncode == 2
    assert "--out" in done.stderr and "Traceback" not in done.stderr
