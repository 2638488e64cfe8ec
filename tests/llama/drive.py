"""Starts llama-server and runs the agent on it. Usage: drive.py TEAMAI LLAMA_SERVER GGUF."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path


def wait_for(url: str, server: subprocess.Popen, log: Path) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(600):
        if server.poll() is not None:
            break
        try:
            direct.open(f"{url}/health", timeout=5).close()
            return
        except OSError:
            time.sleep(0.2)
    sys.exit(f"llama-server did not start:\n{log.read_text()}")


def check(teamai: str, url: str, home: Path, provider: str, prefix: str) -> None:
    def run(task: str, *flags: str) -> tuple[int, list[dict]]:
        variables = {"HOME": str(home), "PATH": os.environ["PATH"]}
        variables |= {f"{prefix}_BASE_URL": f"{url}/v1", f"{prefix}_API_KEY": "no-real-key"}
        command = [teamai, "run", "-", "--provider", provider, "--model", "smol", "--json-stream"]
        command += ["--permission-mode", "read-only", "--context-profile", "lean", *flags]
        done = subprocess.run(
            command, input=task, text=True, capture_output=True, check=False,
            cwd=home / "project", env=variables, timeout=300,
        )
        return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]

    def of(events: list[dict], kind: str) -> list[dict]:
        return [event for event in events if event["type"] == kind]

    code, events = run("Read 3.txt", "--max-iterations", "2")
    calls = [(it["tool_name"], it["summary"]) for it in of(events, "tool_call_started")]
    assert calls[:1] == [("Read", "3.txt")] and of(events, "tool_call_completed"), events
    # The second request holds the call and its result, so the server has accepted both.
    assert code in (0, 4) and len(of(events, "iteration_started")) == 2, events
    print(f"{provider}: a tool call is parsed, run and sent back")

    code, events = run("Read 3.txt", "--max-tokens", "20")
    assert code == 4 and len(of(events, "iteration_started")) == 1, events
    print(f"{provider}: the token budget stops the run")

    code, events = run("word " * 6000)
    assert code == 1 and "does not fit" in events[-1]["message"], events[-1]
    assert of(events, "context_compacted") and not of(events, "retrying"), events[1:]
    print(f"{provider}: an overflow is recognised")


def main(teamai: str, llama_server: str, model: str) -> None:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [llama_server, "-m", model, "--host", "127.0.0.1", "--port", str(port), "-c", "4096"]
    command += ["--jinja", "--chat-template-file", str(Path(__file__).with_name("template.jinja"))]
    command += ["--temp", "0", "--threads", "1"]
    with tempfile.TemporaryDirectory() as folder:
        home, url = Path(folder), f"http://127.0.0.1:{port}"
        (home / "project").mkdir()
        (home / "project/3.txt").write_text("three\n")
        (home / ".teamai").mkdir()
        (home / ".teamai/agent.yaml").write_text("version: 1\nmax_output_tokens: 64\n")
        with (home / "log").open("w") as log:
            server = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            wait_for(url, server, home / "log")
            check(teamai, url, home, "claude", "ANTHROPIC")
            check(teamai, url, home, "vllm", "VLLM")
        finally:
            server.terminate()
            server.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
