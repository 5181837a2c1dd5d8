import pytest

from boatyard.quality.static.checks import check_task

R = "/logs/verifier/reward.txt"
JSON = "/logs/verifier/reward.json"
BRANCH = f"then echo 1 >{R}; else echo 0 >{R}; fi"
JUDGE = f"if [ $? -eq 0 ]; {BRANCH}"
VERDICTS = f"pass() {{ echo 1 >{R}; exit 0; }}\nfail() {{ echo 0 >{R}; exit 0; }}"


def script(body):
    return {"tests/test.sh": f"#!/bin/bash\n{body}\n"}


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("pytest /tests/test_outputs.py", None, "never writes"),
        (f"# echo 1 >{R}\npytest /tests", None, "never writes"),
        (f"report() {{ echo 1 >{R}; }}\npytest /tests", None, "never writes"),
        (f"pytest /tests\nexit $?\n{JUDGE}", None, "never writes"),
        (f"exec pytest /tests\n{JUDGE}", None, "never writes"),
        ("python3 /app/sum.py | diff - /tests/want", None, "never writes"),
        (f"pytest\n{JUDGE}".replace(R, "/logs/reward.txt"), 3, "/logs/reward.txt"),
        (f"pytest\n{JUDGE}".replace(R, "reward.txt"), 3, "does not look"),
        (f"D=/logs/verify\npytest\n{JUDGE}".replace(R, '"$D/reward.txt"'), 4, "/logs/verify/"),
        (f"pytest\n{JUDGE}".replace("reward.txt", "rewards.txt"), 3, "rewards.txt"),
        (f"set -e\npytest\n{JUDGE}", 3, "`set -e`"),
        (f"set -euo pipefail\nuvx --with pytest==8.4.1 pytest | tee log\n{JUDGE}", 3, "`set -e`"),
        (f"set -o errexit\nout=$(timeout 9 npm test 2>&1)\n{JUDGE}", 3, "`set -e`"),
        (
            f"set -e\ncd /app && python3 -m pytest >log 2>&1\nrc=$?\nif ((rc == 0)); {BRANCH}",
            3,
            "-e",
        ),
        (f"set -e\nrun() {{ go test ./...; }}\nrun\n{JUDGE}", 3, "`set -e`"),
        (f"set -e\n./compare a b\n{JUDGE}", 3, "`set -e`"),
        (f"set -e\ngot=$(cat /app/out.txt)\nif [ $got = 6 ]; {BRANCH}", 3, "agent's file"),
        (
            f"set -e\npytest >log || true\nn=$(grep -c PASSED log)\nif [ $n = 3 ]; {BRANCH}",
            4,
            "log",
        ),
        (f"cargo test || exit 1\necho 1 >{R}", 2, "tests fail"),
        (f"if [ ! -f /app/out.txt ]; then\nexit 1\nfi\npytest\n{JUDGE}", 2, "test.sh:3"),
        (f"pytest && echo 1 >{R}", 2, "tests fail"),
        (f"pytest || echo 0 >{R}", None, "tests pass"),
        (f'set -e\n[ "$(./sum)" = 6 ]\necho 1 >{R}', 3, "only reward"),
        (f"if pytest; then echo PASS >{R}; else echo 0 >{R}; fi", 2, "`PASS`"),
        (f"pytest\n{JUDGE}".replace(R, JSON), 3, "cannot read"),
        (
            f'pytest\n{JUDGE}\ncat >{JSON} <<EOF\n{{"reward": 1, "why": "ok"}}\nEOF',
            4,
            "cannot read",
        ),
    ],
)
def test_no_reward(make, body, line, words):
    (finding,) = check_task(make(script(body)))
    assert (finding.code, finding.severity) == ("no_reward", "error")
    assert finding.place == "tests/test.sh" + (f":{line}" if line else "")
    assert words in finding.message


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        (f"echo 1 >{R}", 2, "is 1 whatever"),
        (f"pytest\necho 1.0 | tee {R}", 3, "is 1 whatever"),
        (f"echo 0 >{R}\npytest", 2, "is 0 whatever"),
        (f"pytest\n{JUDGE}".replace("echo 0", "echo 1"), 3, "is 1 whatever"),
        (f"pytest\n{JUDGE}\nprintf '%s\\n' 1 >{R}", 4, "is 1 whatever"),
        (f"pytest\n{JUDGE}\necho '{{\"reward\": 1}}' >{JSON}", 4, "whatever"),
        (f"trap 'echo 0 >{R}' EXIT\npytest\n{JUDGE}", None, "is 0 whatever"),
        (f'if [ "$PWD" = / ]; then exit 1; fi\npytest\necho 1 >{R}', 4, "is 1 whatever"),
        (f"ok=1\npytest || (ok=0)\necho $ok >{R}", 4, "is 1 whatever"),
        (f"ok=1\nls | while read f; do diff $f want || ok=0; done\necho $ok >{R}", 4, "is 1"),
        (f"pytest\nif [ $?==0 ]; {BRANCH}", 3, "is 1 whatever"),
        (f"pytest | tee log\n{JUDGE}", 3, "`tee`"),
        (f"cd /app && pytest 2>&1 | tee log\n{JUDGE}", 3, "`tee`"),
        (f"if pytest | tail -20; {BRANCH}", 2, "`tail`"),
        (f"pytest || true\n{JUDGE}", 3, "`true`"),
        (f"pytest\necho done\n{JUDGE}", 4, "`echo`"),
        (f"pytest >log\ncat log\n{JUDGE}", 4, "`cat`"),
        (f"pytest\nrc=$?\n{JUDGE}", 4, "an assignment"),
        (f"f() {{ local out=$(pytest); return $?; }}\nif f; {BRANCH}", 2, "`local`"),
        (
            f"{VERDICTS}\n[ -f a ] || fail\npytest | tee log\ncase $? in 0) pass;; *) fail;; esac",
            6,
            "tee",
        ),
    ],
)
def test_constant_reward(make, body, line, words):
    (finding,) = check_task(make(script(body)))
    assert finding.code == "constant_reward"
    assert finding.place == "tests/test.sh" + (f":{line}" if line else "")
    assert words in finding.message


@pytest.mark.parametrize(
    "body",
    [
        f"set -e\nif pytest; {BRANCH}",
        f"set -e\napt-get update\ncurl -f x | sh\nsource ~/.local/bin/env\nset +e\npytest\n{JUDGE}",
        f"set -e\nrc=0\npytest || rc=$?\nif [[ $rc -ne 0 ]]; then r=0; else r=1; fi\necho $r >{R}",
        f"set -e\necho 0 >{R}\npytest\necho 1 >{R}",
        f"set -e\necho 0 >{R}\ncp /app/result /tmp\necho 1 >{R}",
        f"set -e\ntrap '[ -f {R} ] || echo 0 >{R}' EXIT\npytest\necho 1 >{R}",
        f"set -e\ntrap 'echo 0 >{R}' ERR\npytest\necho 1 >{R}",
        f"set -e\nend() {{ {JUDGE}; }}\ntrap end EXIT\npytest",
        f"set -e\npytest --version\npytest && echo 1 >{R} || echo 0 >{R}",
        f"set -o pipefail\npytest | tee log\n{JUDGE}",
        f"pytest | tee log\nif [ ${{PIPESTATUS[0]}} -eq 0 ]; {BRANCH}",
        f"pytest | tee log\nif grep -q ' 3 passed' log; {BRANCH}",
        f"pytest >log || true\nif ls report.ok; {BRANCH}",
        f"pytest\necho $(($? == 0)) >{R}",
        f'if [ "$PWD" = "/" ]; then exit 1; fi\ncd /app || exit 1\npytest\n{JUDGE}',
        f"[ -f /app/input.txt ] || exit 1\npytest\n{JUDGE}",
        f"./prepare\nif [ $? -ne 0 ]; then exit 1; fi\npytest\n{JUDGE}",
        f"set -e\n{VERDICTS}\n[ -f /app/out.txt ] || fail\n"
        "x=$(cat /app/out.txt)\n[ $x = 6 ] && pass\nfail",
        f"bad=0\nfor f in a b; do diff $f want || ((bad++)); done\nif [ $bad -eq 0 ]; {BRANCH}",
        f'ok=1\ncheck() {{ shift; "$@" || ok=0; }}\ncheck first grep a b\necho $ok >{R}',
        f"ok=1\nwhile read f; do diff $f want || ok=0; done < <(ls)\necho $ok >{R}",
        f"cd /logs/verifier\npytest\n{JUDGE.replace(R, 'reward.txt')}",
        "pytest\n" + JUDGE.replace(R, '"${REWARD_FILE}"'),
        "pytest\n" + JUDGE.replace(R, "/tmp/reward.txt") + "\ncp /tmp/reward.txt /logs/verifier/",
        f"pytest\npython3 - <<EOF\nopen('{R}', 'w').write(str(int($? == 0)))\nEOF",
        f"cat >/tmp/g.py <<'EOF'\nopen('{R}', 'w')\nEOF\npython3 /tmp/g.py",
        f"export TO={R}\npython3 /tests/test_outputs.py",
        f"echo 0 >{R}\n/opt/grader/run",
        "uvx --from harbor-rewardkit==0.1 rewardkit /tests",
        f'r=1\nc() {{ eval "$1" || r=0; }}\nc "grep a b"\necho $r >{R}',
        f"if echo a >/app/dir/file; {BRANCH}",
        "pytest\necho $(($? == 0)) | tee /logs/verifier/{reward,copy}.txt",
        "source /opt/lib.sh\nfinish",
        f"set -e\nif cmp /app/out.txt b; then cat /app/out.txt; echo 1 >{R}; exit; fi\necho 0 >{R}",
        f"set -e\nif pytest; then cat /app/out.txt; echo 1 >{R}; else echo 0 >{R}; fi",
        f'python3 - <<EOF\nprint("\\"")\nEOF\n{JUDGE}',
    ],
)
def test_sound_scripts(found, body):
    assert found(script(body)) == []


def test_options_on_the_first_line_count(found):
    assert found({"tests/test.sh": f"#!/bin/sh -e\npytest\n{JUDGE}"}) == [
        "no_reward tests/test.sh:2"
    ]


def test_a_failed_build_that_gives_no_reward_is_advice(found):
    body = f"npm run build || exit 1\nnpm test\n{JUDGE}"
    assert found(script(body)) == ["no_reward tests/test.sh:2 (warning)"]


@pytest.mark.parametrize("call", ['. "$(dirname "$0")/lib.sh"', "bash /tests/lib.sh"])
def test_other_shell_files_are_followed(found, call):
    assert found(script(call) | {"tests/lib.sh": f"pytest\n{JUDGE}"}) == []
    flawed = {"tests/lib.sh": f"set -e\npytest\n{JUDGE}"}
    assert found(script(call) | flawed) == ["no_reward tests/lib.sh:2"]


def test_a_grader_may_write_the_reward(found):
    runs = script("set -e\npython3 /tests/grade.py")
    assert found(runs | {"tests/grade.py": "(folder / 'reward.json').write_text(x)"}) == []
    assert found(runs | {"tests/grade.py": "open('/tmp/reward.txt')"}) == [
        "no_reward tests/test.sh"
    ]


def test_an_image_that_cannot_be_seen_may_hold_the_grader(found):
    image = {"environment/Dockerfile": "FROM acme/tools:1\n"}
    assert found(image | script("/opt/run")) == []
    assert found(image | script(f"/opt/run || echo 0 >{R}")) == []
    own = script(f"set -e\n/opt/run\npytest\n{JUDGE}")
    assert found(image | own) == ["no_reward tests/test.sh:4"]


def test_batch_files(found):
    windows = {"task.toml": '[environment]\nos = "windows"\n', "solution/solve.sh": None}
    windows["tests/test.sh"] = None
    assert found(windows | {"tests/test.bat": "echo 1 >C:\\logs\\verifier\\reward.txt\r\n"}) == []
    assert found(windows | {"tests/test.bat": "pytest\r\n"}) == ["no_reward tests/test.bat"]
