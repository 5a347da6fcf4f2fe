"""For `benches/console.rs`: prints the median milliseconds until Chromium has loaded and drawn a URL."""

import statistics
import sys

from chromium import WIDE, launch

RUNS = 5
# A browser that has just started, or just left a page, is still busy with that.
START_MS, PAUSE_MS = 2500, 400
# A frame's callback runs before it is drawn, and a timer set there runs after.
NOTE_WHEN_DRAWN = """window.drawn = new Promise((done) =>
    addEventListener("load", () => requestAnimationFrame(() => setTimeout(() => done(performance.now())))))"""


def main() -> None:
    with launch() as browser:
        page = browser.new_page(viewport=WIDE)
        page.add_init_script(NOTE_WHEN_DRAWN)
        page.wait_for_timeout(START_MS)
        times = []
        for _ in range(RUNS):
            page.goto(sys.argv[1])
            times.append(page.evaluate("window.drawn"))
            page.wait_for_timeout(PAUSE_MS)
        print(round(statistics.median(times)))


if __name__ == "__main__":
    main()
