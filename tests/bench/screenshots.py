"""Takes the manual's pictures of the viewer, from real runs. Usage: screenshots.py FOLDER"""

import sys
import tempfile
from pathlib import Path

from javac_result import javac_result

from harness import BUILD, jdks
from harness.browser import chromium
from harness.needs import require_tool
from harness.process import run
from harness.profiler import Prof
from harness.viewer import Page, open_viewer

SIZE = (1280, 720)


def save(page, path):
    """Only what is in the window is taken, which leaves out the summary's paths and names."""
    page.point(".brand", 0.5).driver.execute_script("document.activeElement.blur()")
    picture = run([require_tool("pngquant"), "--strip", "--nofs", "128", "-"],
                  input=page.driver.get_screenshot_as_png())
    path.write_bytes(picture.output(1))
    print(f"{path}: {path.stat().st_size // 1000} kB")


def main():
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Prof(BUILD, Path(scratch)) as prof, \
            chromium() as driver:
        page = Page(driver)
        page.resize(*SIZE)
        javac = open_viewer(prof, "served", "-r", javac_result(prof).path)
        save(page.open(javac), folder / "summary.png")
        page.open(javac, "view=flame")
        page.driver.execute_script("document.querySelector('.flame').scrollTop = 4 * 19")
        save(page, folder / "flame-graph.png")

        page.resize(*SIZE, "dark")
        page.open(javac, "view=timeline").drag(".track.thread canvas", 0.12, 0.4)
        save(page, folder / "timeline.png")

        page.resize(*SIZE)
        java = [jdks.system_jdk().java, "-cp", prof.samples, "MatrixMultiplication"]
        matrices = prof.collect(java, knobs={"sampling-interval": 1})
        url = open_viewer(prof, "served", "-r", matrices.path, "-source-search-dir", prof.samples)
        save(page.open(url, "view=source&code=both"), folder / "source.png")


if __name__ == "__main__":
    main()
