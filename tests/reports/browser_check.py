"""Opens reports in headless Chromium at phone and desktop widths, light and dark, and lists what is wrong.

browser_check.py REPORT.html... [--screenshots DIR]
"""

import argparse
import base64
import json
import os
import pathlib
import subprocess
import sys
import tempfile

INSPECT = """(() => {
  const faults = [], page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push(`overflow: the page is ${page.scrollWidth} wide`);
  for (const box of document.querySelectorAll("th, td, dd, .tier, .table, figure"))
    if (box.scrollWidth > box.clientWidth + 1) faults.push("overflow: " + box.textContent.slice(0, 60));
  for (const chart of document.querySelectorAll("svg.chart")) {
    const name = chart.getAttribute("aria-label"), frame = chart.getBoundingClientRect();
    const drawn = [...chart.querySelectorAll(".trace, .point")].map(shape => shape.getBoundingClientRect());
    if (!drawn.some(box => box.width > 0)) faults.push("no data: " + name);
    for (const text of chart.querySelectorAll("text")) {
      const box = text.getBoundingClientRect();
      if (box.width && (box.left < frame.left - 2 || box.right > frame.right + 2 || box.top < frame.top - 2 || box.bottom > frame.bottom + 2))
        faults.push(`clipped: ${text.textContent} in ${name}`);
    }
  }
  if (document.scripts.length) faults.push("the page has a script");
  return {faults, charts: document.querySelectorAll("svg.chart").length, height: page.scrollHeight};
})()"""


class Browser:
    """Speaks the DevTools protocol over two pipes, so it opens no port."""

    def __init__(self, profile):
        their_in, self.commands = os.pipe()
        self.replies, their_out = os.pipe()
        flags = "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --hide-scrollbars --no-first-run"
        offline = "--disable-background-networking --no-proxy-server '--host-resolver-rules=MAP * ~NOTFOUND'"
        pipes = f"--remote-debugging-pipe 3<&{their_in} 4>&{their_out}"
        self.process = subprocess.Popen(
            [
                "bash",
                "-c",
                f'exec chromium {flags} {offline} --user-data-dir="$0" {pipes}',
                profile,
            ],
            pass_fds=(their_in, their_out),
            stderr=subprocess.DEVNULL,
        )
        os.close(their_in)
        os.close(their_out)
        self.pending, self.events, self.session = b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.pending:
            chunk = os.read(self.replies, 1 << 20)
            if not chunk:
                sys.exit("Chromium ended early")
            self.pending += chunk
        message, self.pending = self.pending.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        os.write(
            self.commands,
            json.dumps(
                {"id": 1, "method": method, "params": params, **self.session}
            ).encode()
            + b"\0",
        )
        while "id" not in (message := self.receive()):
            self.events.append(message)
        return message["result"]

    def open(self, url):
        """Returns the console's messages, and every request but that for the page itself."""
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not any(
            event["method"] == "Page.loadEventFired" for event in self.events
        ):
            self.events.append(self.receive())
        faults = []
        for event in self.events:
            if event["method"] in (
                "Log.entryAdded",
                "Runtime.consoleAPICalled",
                "Runtime.exceptionThrown",
            ):
                faults.append(f"console: {event['params']}")
            elif event["method"] == "Network.requestWillBeSent" and event["params"][
                "request"
            ]["url"] not in (url, "data:,"):
                faults.append(f"request: {event['params']['request']['url']}")
        return faults

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.wait()


def check(browser, report, screenshots):
    faults = browser.open(report.resolve().as_uri())
    for width, scheme in (
        (375, "light"),
        (375, "dark"),
        (1440, "light"),
        (1440, "dark"),
    ):
        browser.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=900,
            deviceScaleFactor=1,
            mobile=False,
        )
        browser.call(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": scheme}],
        )
        seen = browser.call("Runtime.evaluate", expression=INSPECT, returnByValue=True)[
            "result"
        ]["value"]
        faults += [f"at {width}: {fault}" for fault in seen["faults"]]
        if screenshots:
            clip = {
                "x": 0,
                "y": 0,
                "width": width,
                "height": min(seen["height"], 12000),
                "scale": 1,
            }
            shot = browser.call(
                "Page.captureScreenshot", clip=clip, captureBeyondViewport=True
            )
            (screenshots / f"{report.stem}-{width}-{scheme}.png").write_bytes(
                base64.b64decode(shot["data"])
            )
    if screenshots:
        (screenshots / f"{report.stem}.pdf").write_bytes(
            base64.b64decode(browser.call("Page.printToPDF")["data"])
        )
    print(f"{report.name}: {seen['charts']} charts", *sorted(set(faults)), sep="\n  ")
    return not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=pathlib.Path)
    parser.add_argument("--screenshots", type=pathlib.Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        passed = [
            check(browser, report, arguments.screenshots)
            for report in arguments.reports
        ]
        browser.close()
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
