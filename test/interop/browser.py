"""Drives browser.js."""

import json
import shutil
import subprocess
from collections.abc import Callable
from typing import Any

from programs import ROOT


def run_scenario(script: str, scenario: str, given: dict[str, Any], **actions: Callable[[Any], object]) -> Any:
    """Runs a scenario of a script at the given address, does the actions that it asks for, and returns its result."""
    screenshots = ROOT / "build/screenshots"
    screenshots.mkdir(parents=True, exist_ok=True)
    settings = json.dumps(given | {"screenshots": str(screenshots)})
    command = ["node", ROOT / "test/interop/browser.js", shutil.which("chromium"), script, scenario, settings]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as browser:
        for message in map(json.loads, browser.stdout):
            if "action" in message:
                actions[message["action"]](message["argument"])
                print(file=browser.stdin, flush=True)
    assert browser.returncode == 0
    return message.get("result")
