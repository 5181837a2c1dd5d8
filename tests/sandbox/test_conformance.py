"""What a task may rely on, in the embedded sandbox and in Harbor's stock Docker environment.

The Docker half takes minutes, so it runs only when BOATYARD_TEST_DOCKER is set. It needs an engine
that answers, and that has or can pull debian:bookworm-slim.
"""

import asyncio
import json
import os
import stat

import pytest
from harbor.environments.docker import COMPOSE_NO_NETWORK_PATH
from harbor.models.trial.config import AgentConfig, EnvironmentConfig

from boatyard.sandbox import Runtime
from boatyard.task.errors import SandboxError
from sandbox.driver import (
    BASE,
    OFFLINE,
    PUBLIC,
    TOOLS,
    grader,
    make_task,
    reward,
    run_trial,
    started,
    write,
)

IMAGE = TOOLS + (
    "RUN useradd -m -G audio ada && echo 'ada ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ada\n"
    'ENV GREETING="good day" PATH=/opt/bin:$PATH\n'
    "WORKDIR /srv/app\n"
)
ANY_NETWORK = "[environment]\n"


@pytest.fixture(scope="module", params=["sandbox", "docker"])
def where(request):
    if request.param == "sandbox":
        return {"config": Runtime().config(), "network": OFFLINE}
    if not os.environ.get("BOATYARD_TEST_DOCKER"):
        pytest.skip("set BOATYARD_TEST_DOCKER to compare with Docker")
    try:
        asyncio.run(Runtime("docker").resolve())
    except SandboxError:
        pytest.skip("no Docker engine answers")
    stock = EnvironmentConfig(
        type="docker", delete=False, extra_docker_compose=[COMPOSE_NO_NETWORK_PATH]
    )
    return {"config": stock, "network": PUBLIC}


@pytest.fixture(scope="module")
def box(where, tmp_path_factory):
    with started(tmp_path_factory.mktemp("box"), IMAGE, env={"TASK": "set"}, **where) as box:
        yield box


@pytest.mark.parametrize(
    "before", ["true", "mkdir d", "mkdir -p d/e", "touch d", "mkdir other && ln -s other d"]
)
def test_a_folder_is_emptied_whatever_was_there(box, before):
    place = box.out(f"cd $(mktemp -d) && {before} && pwd")
    box.empty_dirs([f"{place}/d"])
    assert box.out(f"find {place}/d -printf '%y %m'") == "d 777"


@pytest.mark.parametrize(
    ("command", "status", "output"),
    [
        ("true", 0, None),
        ("echo out; sleep 0.1; echo err >&2; exit 3", 3, "out\nerr\n"),
        ("kill -KILL $$", 137, None),
        ("nonesuch 2>/dev/null", 127, None),
        (r"printf 'caf\xc3\xa9 \xff'", 0, "café \ufffd"),
        ("[[ -n $BASH_VERSION ]] && cat", 0, None),
        ("yes | head -n 1; echo ${PIPESTATUS[0]}", 0, "y\n141\n"),
        ("pwd; umask; id -un; echo $HOME", 0, "/srv/app\n0022\nroot\n/root\n"),
        ('echo "$GREETING $TASK ${PATH%%:*}"', 0, "good day set /opt/bin\n"),
        ("stat -c %a /tmp /dev/shm /logs/verifier /logs/agent", 0, "1777\n1777\n777\n777\n"),
        ("head -c 3 /dev/zero | od -An -tx1; cat <(echo fd)", 0, " 00 00 00\nfd\n"),
        ("getent hosts $(hostname) >/dev/null && getent hosts localhost | wc -l", 0, "1\n"),
        ("rm -r /usr/share/perl5 && mkdir /usr/share/perl5 && ls /usr/share/perl5", 0, None),
        ("mv /etc/skel /etc/moved && ls -A /etc/moved | grep -c bashrc", 0, "1\n"),
        ("touch /f && chown 1234:5678 /f && stat -c %u:%g /f", 0, "1234:5678\n"),
        ("su ada -c 'sudo id -u'", 0, "0\n"),
        ("mount -t tmpfs none /mnt 2>/dev/null || echo refused", 0, "refused\n"),
        ("hostname other 2>/dev/null || echo refused", 0, "refused\n"),
        ("python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1]))'", 0, "[1]\n"),
        ("python3 -c 'import os; print(os.isatty(os.openpty()[1]))'", 0, "True\n"),
    ],
)
def test_commands(box, command, status, output):
    result = box.run(command)
    assert (result.return_code, result.stdout, result.stderr) == (status, output, None)


def test_long_commands_and_long_output(box):
    assert box.out(f"echo {'x' * 100_000} | wc -c") == "100001"
    assert box.out("seq 300000").split() == [str(n) for n in range(1, 300_001)]


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ("ada", "1000 1000 29 /home/ada"),
        (1000, "1000 1000 29 /home/ada"),
        ("nobody", "65534 65534 /nonexistent"),
        ("4321:4322", "4321 4322 /"),
    ],
)
def test_users(box, user, expected):
    assert box.out("echo $(id -u) $(id -G) $HOME >/dev/stdout", user=user, cwd="/") == expected
    assert box.fails("cat /etc/shadow", user=user)


def test_a_command_that_cannot_start_has_a_status(box):
    assert box.run("true", user="nonesuch").return_code != 0
    assert box.run("true", cwd="/nonesuch").return_code != 0


def test_a_command_has_its_own_folder_and_variables(box):
    assert box.out("pwd; echo $TASK", cwd="/etc", env={"TASK": "a b'c"}) == "/etc\na b'c"
    assert box.out("echo $TASK") == "set"


def test_a_time_out(box):
    with pytest.raises(RuntimeError, match="timed out after 1 seconds"):
        box.run("sleep 20", timeout_sec=1)
    assert box.out("echo alive") == "alive"


def test_output_is_streamed_by_line(box):
    lines = []

    async def collect(text, stream):
        lines.append((text, stream))

    async def run():
        with box.environment.scoped_output_callback(collect):
            return await box.environment.exec("printf 'a\\nb'; sleep 0.1; printf 'c\\nd'")

    assert box.wait(run()).stdout == "a\nbc\nd"
    assert lines == [("a\n", "stdout"), ("bc\n", "stdout"), ("d", "stdout")]


def test_commands_run_at_once(box):
    async def meet():
        wait = box.environment.exec("until [ -e /tmp/met ]; do sleep 0.05; done", timeout_sec=60)
        return await asyncio.gather(wait, box.environment.exec("touch /tmp/met"))

    assert [result.return_code for result in box.wait(meet())] == [0, 0]


def test_a_server_outlives_its_command(box):
    box.out("echo page >/tmp/page; nohup python3 -m http.server -d /tmp 80 >/dev/null 2>&1 &")
    assert (
        box.out("curl -s --retry 20 --retry-connrefused --retry-delay 1 127.0.0.1/page") == "page"
    )


def test_tmux_outlives_its_command(box):
    box.out("tmux new-session -d -s work")
    box.out("tmux send-keys -t work 'echo $((6 * 7)); tmux wait -S done' Enter; tmux wait done")
    assert "42" in box.out("tmux capture-pane -p -t work")


def test_uploads(box, tmp_path):
    write(tmp_path, {"tool": "#!/bin/sh\necho ran\n", "deep/é b.txt": "text"})
    (tmp_path / "tool").chmod(0o755)
    (tmp_path / "link").symlink_to("tool")
    (tmp_path / "empty").mkdir()
    box.out("mkdir /up; echo old >/up/kept; echo old >/up/tool")
    box.upload_dir(tmp_path, "/up")
    assert box.out("cd /up; ./link; cat kept deep/*; ls -d empty") == "ran\nold\ntextempty"
    box.upload_file(tmp_path / "tool", "/up/renamed")
    box.upload_file(tmp_path / "tool", "/up/empty")
    assert box.out("/up/renamed; /up/empty/tool") == "ran\nran"


def test_downloads(box, tmp_path):
    box.out(
        "mkdir -p /down/a/empty; cd /down; seq 200000 >a/big; echo x >x; chmod 755 x; ln -s x y"
    )
    write(tmp_path, {"all/kept": "old", "all/x": "old"})
    box.download_dir("/down", tmp_path / "all")
    box.download_file("/down/a/big", tmp_path / "big")
    assert (tmp_path / "big").read_text() == "".join(f"{n}\n" for n in range(1, 200_001))
    found = sorted(str(path.relative_to(tmp_path / "all")) for path in tmp_path.glob("all/**/*"))
    assert found == ["a", "a/big", "a/empty", "kept", "x", "y"]
    assert (tmp_path / "all/y").is_symlink()
    assert (tmp_path / "all/y").read_text() == "x\n"
    assert stat.S_IMODE((tmp_path / "all/x").stat().st_mode) == 0o755
    assert (box.is_dir("/down"), box.is_file("/down"), box.is_dir("/none")) == (True, False, False)
    with pytest.raises(Exception, match=r"(?i)no such|not find|not be found"):
        box.download_file("/down/none", tmp_path / "none")


def test_the_user_and_entrypoint_of_an_image(where, tmp_path):
    dockerfile = BASE + (
        "RUN useradd -m ada\nUSER ada\nWORKDIR /home/ada\n"
        'ENTRYPOINT ["sh", "-c", "echo $(id -un) $TASK $1 >began; exec \\"$@\\"", "-"]\n'
    )
    with started(tmp_path, dockerfile, env={"TASK": "set"}, workdir="/etc", **where) as box:
        assert box.out("id -un; pwd; cat ~/began") == "ada\n/etc\nada set sh"
        assert box.out("id -u", user="root") == "0"


def test_a_server_that_the_entrypoint_starts_is_listening(where, tmp_path):
    serve = '(sleep 0.2; python3 -m http.server -d /etc 80) & exec "$@"'
    dockerfile = f"{TOOLS}ENTRYPOINT {json.dumps(['sh', '-c', serve, '-'])}\n"
    with started(tmp_path, dockerfile, **where) as box:
        assert box.out("curl -s 127.0.0.1/debian_version").startswith("12")


def test_mounts(where, tmp_path):
    write(tmp_path, {"given/file": "given", "taken/.keep": ""})
    mounts = [
        {"type": "bind", "source": str(tmp_path / "given"), "target": "/in", "read_only": True},
        {"type": "bind", "source": str(tmp_path / "taken"), "target": "/out/here"},
    ]
    with started(tmp_path, mounts=mounts, **where) as box:
        box.out("cp /in/file /out/here/")
        assert box.fails("touch /in/new")
    assert (tmp_path / "taken/file").read_text() == "given"


@pytest.mark.parametrize(("agent", "expected"), [("oracle", 1), ("nop", 0)])
def test_a_trial_with_artifacts_and_a_separate_verifier(where, tmp_path, agent, expected):
    toml = 'artifacts = ["/work/answer"]\n[verifier]\nenvironment_mode = "separate"\n'
    solve = "mkdir /work; echo 42 >/work/answer; touch /stray"
    check = "grep -q 42 /work/answer && [ ! -e /stray ]"
    task = make_task(tmp_path / "task", solve, check, toml + ANY_NETWORK)
    write(task, {"tests/Dockerfile": BASE + "COPY test.sh /tests/\n"})
    assert reward(asyncio.run(run_trial(task, agent, where["config"]))) == expected


def test_a_trial_with_a_health_check_skills_and_an_agent_user(where, tmp_path):
    toml = (
        '[agent]\nuser = "nobody"\n[environment]\nskills_dir = "/skills"\n'
        '[environment.healthcheck]\ncommand = "test -e /warm || { touch /warm; false; }"\n'
        "interval_sec = 0.1\n"
    )
    check = '[ -e /warm ] && grep -q Tidy /tmp/read && [ "$(stat -c %U /tmp/read)" = nobody ]'
    task = make_task(tmp_path / "task", "", check, toml)
    write(tmp_path, {"tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy up.\n---\n"})
    agent = AgentConfig(import_path="sandbox.driver:SkillReader", skills=[str(tmp_path / "tidy")])
    assert reward(asyncio.run(run_trial(task, agent, where["config"]))) == 1


def test_a_trial_in_steps(where, tmp_path):
    files = {
        "task.toml": ANY_NETWORK + '[[steps]]\nname = "one"\n[[steps]]\nname = "two"\n',
        "environment/Dockerfile": BASE,
    }
    for count, step in enumerate(["one", "two"], 1):
        files[f"steps/{step}/instruction.md"] = "Add a line.\n"
        files[f"steps/{step}/solution/solve.sh"] = "#!/bin/bash\necho >>/lines\n"
        files[f"steps/{step}/tests/test.sh"] = grader(f"[ $(wc -l </lines) = {count} ]")
    result = asyncio.run(run_trial(write(tmp_path / "task", files), "oracle", where["config"]))
    assert [reward(step) for step in result.step_results] == [1, 1]


def test_a_trial_with_mounted_logs(where, tmp_path):
    config = where["config"].model_copy(update={"kwargs": {"auto_mounting": True}})
    task = make_task(tmp_path / "task", "touch /done", "[ -e /done ]", ANY_NETWORK)
    assert reward(asyncio.run(run_trial(task, "oracle", config))) == 1
