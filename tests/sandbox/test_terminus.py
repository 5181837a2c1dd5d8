"""Harbor's own command line and agent, on a generated task. Only the model's replies are ours."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path

from sandbox.driver import web_server


def completion(keystrokes: str, *, done: bool) -> bytes:
    commands = [{"keystrokes": keystrokes, "duration": 1}] if keystrokes else []
    turn = {"analysis": "", "plan": "", "commands": commands, "task_complete": done}
    message = {"role": "assistant", "content": json.dumps(turn)}
    choice = {"index": 0, "finish_reason": "stop", "message": message}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return json.dumps({"id": "1", "model": "script", "choices": [choice], "usage": usage}).encode()


def test_terminus_2_solves_a_generated_task(dataset, tmp_path):
    task = min(path.parent for path in dataset.glob("*/task.toml"))
    patch = base64.b64encode((task / "solution/fix.patch").read_bytes()).decode()
    requests = []

    def reply(_: str, body: bytes) -> bytes:
        requests.append(body.decode())
        if len(requests) == 1:
            typed = f"echo {patch} | base64 -d | git apply && echo mended-$((6 * 7))\n"
            return completion(typed, done=False)
        # It finishes only on seeing the terminal's answer, and presses Enter until then.
        seen = "mended-42" in requests[-1]
        return completion("" if seen else "\n", done=seen)

    with web_server(answer=reply) as port:
        settings = [f"api_base=http://127.0.0.1:{port}/v1", "max_turns=20"]
        settings.append("record_terminal_session=false")  # The recorder is not in the image.
        command = [
            *(Path(sys.executable).with_name("harbor"), "run", "-p", task, "-o", tmp_path),
            *("-e", "boatyard.sandbox:Sandbox", "-a", "terminus-2", "-m", "openai/script"),
            *(word for setting in settings for word in ("--ak", setting)),
        ]
        env = {**os.environ, "OPENAI_API_KEY": "unused", "no_proxy": "127.0.0.1"}
        run = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    (path,) = tmp_path.glob("*/*/result.json")
    result = json.loads(path.read_text())
    assert result["exception_info"] is None
    assert result["verifier_result"]["rewards"] == {"reward": 1}
    assert "mended-42" in requests[-1]
