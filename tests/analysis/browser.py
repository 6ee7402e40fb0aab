"""Drives headless Chromium over its DevTools pipe, which needs no port and no package."""

import json
import os
import select
import subprocess

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]

# Per figure, its title and how many of its canvas's pixels have a hue, which axes do not.
FIGURES = """[...document.querySelectorAll("figure")].map((figure) => {
  const canvas = figure.querySelector("canvas");
  const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let coloured = 0;
  for (let at = 0; at < data.length; at += 4) coloured += Math.abs(data[at] - data[at + 2]) > 60;
  return [figure.querySelector("b").textContent, coloured];
})"""
RANKING = """[...document.querySelectorAll("#ranking tbody tr")].map((row) =>
  [...row.cells].map((cell) => cell.textContent))"""
MENU = """((name) => [...document.querySelectorAll("label")]
  .find((label) => label.firstChild.textContent === name).lastChild)"""


def canvas(title):
    """A script that finds the canvas of the first figure whose title starts so."""
    return (
        f"[...document.querySelectorAll('canvas')].find((it) => it.ariaLabel.startsWith({title!r}))"
    )


class Browser:
    def __init__(self, program, profile):
        flags = [*FLAGS, f"--user-data-dir={profile}"] + ["--no-sandbox"] * (os.geteuid() == 0)
        # Chromium reads commands from descriptor 3 and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()
        self.process.wait()
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium is silent"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        self.calls += 1
        command = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def heard(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def open(self, page, width=1440, height=900, address=""):
        """Loads the page afresh, as a new tab does; a narrow one as a phone does."""
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        for url in ("about:blank", page.resolve().as_uri() + address):
            self.events.clear()
            self.call("Page.navigate", url=url)
            while not self.heard("Page.loadEventFired"):
                self.events.append(self.receive())

    def open_report(self, trellis, results, *options):
        trellis("report", results.path, *options)
        self.open(results.path.with_suffix(".html"))

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def complaints(self):
        """Whatever has reached the console since the page was opened."""
        self.value("0")
        return self.heard("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    def requests(self):
        return [sent["request"]["url"] for sent in self.heard("Network.requestWillBeSent")]

    def click(self, text):
        buttons = '[...document.querySelectorAll("button")]'
        self.value(f"{buttons}.find((button) => button.textContent === {text!r}).click()")

    def choose(self, label, option):
        """Picks an option of the menu with this label."""
        self.value(f"""{{
          const select = {MENU}({label!r});
          select.value = {option!r};
          if (select.selectedIndex < 0) throw new Error("no such option");
          select.dispatchEvent(new Event("change"));
        }}""")

    def chosen(self, label):
        return self.value(f"{MENU}({label!r}).value")

    def text(self, selector="body"):
        return self.value(f"document.querySelector({selector!r}).innerText")

    def back(self):
        script = "new Promise((done) => { addEventListener('popstate', done); history.back(); })"
        self.call("Runtime.evaluate", expression=script, awaitPromise=True)

    def chart(self, title, expression):
        """The value of `expression` for the `chart` of the first figure whose title starts so."""
        return self.value(f"((chart) => {expression})(Chart.getChart({canvas(title)}))")

    def written_during(self, script):
        """The texts that the script draws on any canvas, each with its place."""
        return self.value(f"""{{
          const [texts, tools] = [[], CanvasRenderingContext2D.prototype];
          const original = tools.fillText;
          tools.fillText = function (text, x, y, ...rest) {{
            texts.push([String(text), x, y]);
            original.call(this, text, x, y, ...rest);
          }};
          try {{ {script}; }} finally {{ tools.fillText = original; }}
          texts.filter(([text]) => text);
        }}""")

    def written_in(self, title):
        """The texts in a chart, each with its place."""
        found = self.written_during(f"Chart.getChart({canvas(title)}).draw()")
        return {text: (x, y) for text, x, y in found}

    def colour_at(self, title, x, y):
        """Red, green and blue where a chart's scales have these values."""
        place = f"chart.scales.x.getPixelForValue({x}), chart.scales.y.getPixelForValue({y})"
        return self.chart(title, f"[...chart.ctx.getImageData({place}, 1, 1).data].slice(0, 3)")

    def point_at(self, title, x, y):
        """Moves the mouse to where a chart's scales have these values, and returns the tooltip."""
        left, top = self.chart(
            title,
            f"""{{
              chart.canvas.scrollIntoView({{ block: "center" }});
              const {{ left, top }} = chart.canvas.getBoundingClientRect();
              const {{ x, y }} = chart.scales;
              return [left + x.getPixelForValue({x}), top + y.getPixelForValue({y})];
            }}""",
        )
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=left, y=top)
        frames = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        self.call("Runtime.evaluate", expression=frames, awaitPromise=True)
        return self.chart(title, "chart.tooltip.body.flatMap((it) => [...it.lines, ...it.after])")
