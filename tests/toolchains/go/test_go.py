import asyncio
import base64
import hashlib
import io
import zipfile
from datetime import date

import pytest

from boatyard.sources.repository import fetch_repository
from boatyard.task.errors import ProjectError
from boatyard.toolchains.go import Go
from boatyard.toolchains.go.command import parse_command
from boatyard.toolchains.go.needs import import_path
from compiled_projects import GO, prepared, run_all
from projects import write
from tiers import slow

DAY = date(2022, 1, 1)
TOTAL = {"money_test.go::TestTotal": "passed"}


def go_test(package, imports, call):
    return f"""package {package}
import ("testing"; "{imports}")
func TestUses(t *testing.T) {{ _ = {call} }}
"""


def test_roles():
    roles = {
        "a/b.go": "source",
        "a/b_test.go": "test",
        "a/testdata/go.mod": "test",
        "internal/testutil/check.go": "test",
        "go.work": "setting",
        "vendor/x/y.go": "setting",
        "_examples/main.go": "other",
    }
    assert {path: Go().role(path) for path in roles} == roles


def test_data_stands_for_the_tests_of_its_package():
    paths = ["a_test.go", "x/a_test.go", "x/b_test.go", "x/testdata/c_test.go", "x/y/a_test.go"]
    for changed in ("x/testdata/in/1.txt", "x/b_test.go", "x/deleted_test.go"):
        assert Go().test_files([changed], paths) == ["x/a_test.go", "x/b_test.go"]
    assert Go().test_files(["gone/a_test.go", "x/a.go"], paths) == []


def test_fingerprint_follows_the_install_alone():
    def mark(text, day=DAY):
        return Go().fingerprint({"go.mod": text.encode()}, day)

    usual = mark("module a\ngo 1.13\nrequire x.test/b v1.0.0\n")
    assert mark("module a/v2\n\ngo 1.16\nrequire (\n\tx.test/b v1.0.0 // why\n)\n") == usual
    assert mark("module a\nrequire x.test/b v1.0.1\n") != usual
    assert mark("module a\ngo 1.21.0\nrequire x.test/b v1.0.0\n") != usual
    assert mark("module a\nrequire x.test/b v1.0.0\n", date(2024, 1, 1)) != usual
    assert Go().fingerprint({}, DAY) != mark("module a\n")


def test_command():
    parsed = parse_command("TZ=UTC go test -v -count 1 --tags 'a b' -short -run Sum ./x/...")
    assert (parsed.variables, parsed.only) == ({"TZ": "UTC"}, "Sum")
    assert str(parsed) == "go test -vet=off '-tags=a b' -short ./x/..."


@pytest.mark.parametrize(
    "command", ["make test", "go test && ls", "go test -exec true", "go test -tags", "go test '"]
)
def test_a_command_that_cannot_be_honoured_is_refused(command):
    with pytest.raises(ProjectError, match="--test-command"):
        parse_command(command)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('package a // import "x.test/vanity"', "x.test/vanity"),
        ('package a\nimport (\n"fmt"\n"x.test/me/lib/errors"\n)', "x.test/me/lib"),
        ('package yaml_test\nimport y "x.test/yaml.v2"', "x.test/yaml.v2"),
        ('package a\nimport "github.com/pkg/errors"', "ledger"),
        ('package a // import "x.test/$(id)"', "ledger"),
    ],
)
def test_import_path_without_go_mod(tmp_path, text, found):
    folder = write(tmp_path / "ledger", {"a.go": text, "errors/e.go": "package errors"})
    (tmp_path / "copy").mkdir()
    assert import_path(fetch_repository(str(folder), tmp_path / "copy")) == found


def test_a_link_that_leads_to_no_file_is_passed_over(tmp_path):
    folder = write(tmp_path / "ledger", {"a.go": 'package a // import "x.test/a"', "b/b.go": ""})
    for name, target in {"gone.go": "generated.go", "folder.go": "b", "loop.go": "loop.go"}.items():
        (folder / name).symlink_to(target)
    (tmp_path / "copy").mkdir()
    repository = fetch_repository(str(folder), tmp_path / "copy")
    assert "gone.go" in repository.files
    assert import_path(repository) == "x.test/a"


def test_a_go_that_debian_lacks_is_named():
    with pytest.raises(ProjectError, match=r"--base-image golang:1\.99"):
        run_all(GO | {"go.mod": "module a\ngo 1.99.1\n"})


@slow("It builds an image")
def test_a_project_from_before_modules():
    files = {name: text for name, text in GO.items() if name != "go.mod"}
    files["x/a_test.go"] = go_test("x", "example.test/ledger", "ledger.Total(nil)")
    assert run_all(files, DAY)[1].outcomes == TOTAL | {"x/a_test.go::TestUses": "passed"}


@slow("It builds an image")
def test_a_workspace_with_tags_and_an_install_command():
    files = {f"ledger/{name}": text for name, text in GO.items()} | {
        "go.work": "go 1.19\nuse (\n./ledger\n./shop\n)\n",
        "shop/go.mod": "module example.test/shop\ngo 1.19\n",
        "shop/a_test.go": "//go:build extra\n\n"
        + go_test("shop", "example.test/ledger", "ledger.Total(made)"),
    }
    _, seen = run_all(
        files,
        test_command="go test -tags extra",
        install_command="echo 'package shop; var made []int' >shop/made.go",
    )
    assert seen.passed == {"ledger/money_test.go::TestTotal", "shop/a_test.go::TestUses"}


def proxy(module, files):
    """A module proxy's files for v1.0.0, and the lines of go.sum."""
    packed = {f"{module}@v1.0.0/{name}": text for name, text in files.items()}
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in packed.items():
            archive.writestr(zipfile.ZipInfo(name), text)

    def digest(named):
        lines = (f"{hashlib.sha256(named[n].encode()).hexdigest()}  {n}\n" for n in sorted(named))
        return base64.b64encode(hashlib.sha256("".join(lines).encode()).digest()).decode()

    sums = f"{module} v1.0.0 h1:{digest(packed)}\n"
    sums += f"{module} v1.0.0/go.mod h1:{digest({'go.mod': files['go.mod']})}\n"
    served = {"zip": data.getvalue(), "mod": files["go.mod"], "info": '{"Version": "v1.0.0"}'}
    return {f"_proxy/{module}/@v/v1.0.0.{kind}": each for kind, each in served.items()}, sums


@slow("It builds an image")
@pytest.mark.parametrize("has_sums", [True, False])
def test_a_dependency_is_compiled_once_and_used_offline(has_sums):
    module = "example.test/rates"
    served, sums = proxy(
        module,
        {"go.mod": f"module {module}\n", "r.go": "package rates\nfunc Usual() int {return 1}"},
    )
    files = GO | served | {"go.sum": sums * has_sums}
    files["go.mod"] += f"require {module} v1.0.0\n"
    files["rates_test.go"] = go_test("ledger", module, "rates.Usual()")
    install = "mv _proxy /srv/proxy; go env -w GOPROXY=file:///srv/proxy GOSUMDB=off"

    async def run():
        async with prepared(files, DAY, install_command=install) as (_, testbed):
            steps = await testbed.sandbox.exec(f"go build -n {module} 2>&1")
            return await testbed.run(None, seconds=600), steps

    seen, steps = asyncio.run(run())
    assert seen.outcomes == TOTAL | {"rates_test.go::TestUses": "passed"}
    assert not steps.return_code and "/compile " not in (steps.stdout or "")
