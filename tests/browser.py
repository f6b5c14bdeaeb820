"""Opens a page in headless Chromium, cut off from the network, and asks it questions."""

import html
import json
import re
import shutil
import subprocess

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome")
FLAGS = [
    "--headless",
    "--no-sandbox",  # CI runs as root, where the sandbox cannot start.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
# Runs before the page's own scripts, so that it sees their faults.
WATCH = """<script>
const faults = [];
addEventListener("error", event => faults.push(event.message || "failed load"), true);
addEventListener("securitypolicyviolation", event => faults.push("asked for " + event.blockedURI));
</script>"""
ASK = """<script>
addEventListener("load", () => setTimeout(() => {
  let answer = null;
  try { answer = (() => { BODY })(); } catch (error) { faults.push(String(error)); }
  document.documentElement.textContent = "ANSWER" + JSON.stringify({answer, faults});
}));
</script>"""


def evaluate(page, body, folder):
    """What the JavaScript function body returns once `page` (HTML text) has loaded.

    Fails if a script raised or the page asked for any resource.
    """
    program = next(filter(None, map(shutil.which, NAMES)), None)
    if program is None:
        pytest.skip("needs Chromium on PATH (apt-get install chromium)")
    path = folder / "page-under-test.html"
    watched = page.replace("<title>", WATCH + "<title>", 1)
    path.write_text(watched + ASK.replace("BODY", body), encoding="utf-8")
    command = [program, *FLAGS, f"--user-data-dir={folder / 'profile'}"]
    command += ["--virtual-time-budget=5000", "--dump-dom", path.as_uri()]
    run = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    found = re.search(r"ANSWER(\{.*\})</html>", run.stdout, re.DOTALL)
    assert found, run.stderr
    result = json.loads(html.unescape(found[1]))
    assert result["faults"] == []
    return result["answer"]
