"""How a profile reaches an editor: the VS Code extension, and notes as from a compiler."""

import contextlib
import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from harness import jdks
from harness.browser import chromium
from harness.process import Process, run, wait_until

SOURCE = "MatrixMultiplication.java"
FUNCTION = "MatrixMultiplication.multiplyNaive"
AWKWARD_NAME = "<b>a&b</b> $(bug) [link](command:workbench.action.quit)"
SETTINGS = {"workbench.startupEditor": "none", "chat.disableAIFeatures": True,
            "workbench.secondarySideBar.defaultVisibility": "hidden", "git.enabled": False,
            "extensions.autoCheckUpdates": False, "extensions.ignoreRecommendations": True,
            "telemetry.telemetryLevel": "off", "update.mode": "none",
            "workbench.quickOpen.closeOnFocusLost": False}
PALETTE, PICKS = ".quick-input-box input", ".quick-input-list .monaco-list-row"


@pytest.fixture(scope="module")
def result(module_prof):
    """A tall second matrix makes walking down its columns slow on any machine."""
    return module_prof.collect([jdks.find_jdk(17).java, "-cp", ".", SOURCE.removesuffix(".java"),
                                100, 4000, 4000, 400], cwd=module_prof.samples,
                               knobs={"sampling-interval": 2})


@pytest.fixture(scope="module")
def hot_line(result):
    """The number and share of the hottest line, which is in the inner loop."""
    root = result.xml("hotspots")
    hottest = root.find("hotspots/function")
    assert hottest.get("name") == FUNCTION
    line = hottest.find("line")
    text = (result.prof.samples / SOURCE).read_text().splitlines()[int(line.get("number")) - 1]
    assert "b[k][j]" in text or "k++" in text
    share = 100 * float(line.get("self")) / float(root.find("hotspots").get("total"))
    return int(line.get("number")), pytest.approx(share, abs=0.06)


def test_gcc_notes_give_the_hot_lines_in_order(result, hot_line):
    lines = result.report("hotspots", "-format", "gcc").splitlines()
    notes = [re.fullmatch(r"(.+):(\d+): note: ([\d.]+)% of CPU Time \(.+\) in (.+)", line)
             for line in lines]
    assert all(notes), lines
    path, number, share, function = notes[0].groups()
    assert (path, function) == (str((result.prof.samples / SOURCE).resolve()), FUNCTION)
    assert (int(number), float(share)) == hot_line
    shares = [float(note[3]) for note in notes]
    assert shares == sorted(shares, reverse=True)
    assert result.report("hotspots", "-format", "gcc", "-limit", 1).splitlines() == lines[:1]


def test_checkstyle_has_the_same_notes(result):
    root = ElementTree.fromstring(result.report("hotspots", "-format", "checkstyle").encode())
    notes = [f"{file.get('name')}:{error.get('line')}: note: {error.get('message')}"
             for file in root.iter("file") for error in file.iter("error")]
    assert root.tag == "checkstyle" and len({file.get("name") for file in root}) == len(root)
    assert sorted(notes) == sorted(result.report("hotspots", "-format", "gcc").splitlines())


@pytest.mark.parametrize("words", ["summary -format gcc", "hotspots -column module -format gcc",
                                   "hotspots -group-by thread -format checkstyle"])
def test_notes_are_for_lines_only(result, words):
    said = result.prof.run("-report", *words.split(), "-r", result.path, status=1).stderr
    assert "lists hot lines" in said


class Workbench:
    def __init__(self, driver):
        self.driver = driver

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def wait_for(self, selector, text):
        return wait_until(lambda: next((t for t in self.texts(selector) if text in t), None),
                          lambda: f"{text!r} in {selector}: {self.texts(selector)}", timeout=120)

    def click(self, selector, text):
        from selenium.common.exceptions import WebDriverException

        def try_to():
            with contextlib.suppress(WebDriverException, StopIteration):
                elements = self.driver.find_elements("css selector", selector)
                next(e for e in elements if text in e.get_attribute("textContent")).click()
                return True
        wait_until(try_to, lambda: f"{text!r} in {selector}: {self.texts(selector)}", timeout=120)

    def pick(self, text):
        self.click(PICKS, text)

    def command(self, title):
        from selenium.webdriver import ActionChains, Keys
        ActionChains(self.driver).send_keys(Keys.F1).perform()
        [box] = wait_until(lambda: [e for e in self.driver.find_elements("css selector", PALETTE)
                                    if e.is_displayed() and e.get_attribute("value") == ">"],
                           "the command palette")
        box.send_keys(title)

        def is_listed():
            """Only a keystroke makes the palette see the extensions that were found meanwhile."""
            if any(title in text for text in self.texts(PICKS)):
                return True
            box.send_keys(" ", Keys.BACKSPACE)
        wait_until(is_listed, lambda: f"{title!r} in {self.texts(PICKS)}")
        self.pick(title)

    def marks(self):
        """The text that is drawn after each line, by its number."""
        return dict(self.driver.execute_script("""
            const numbers = new Map([...document.querySelectorAll(".line-numbers")].map(
                (number) => [number.parentElement.style.top, Number(number.textContent)]));
            return [...document.querySelectorAll(".view-line span[class*=ced-]")].map(
                (span) => [numbers.get(span.closest(".view-line").style.top),
                           getComputedStyle(span, "::after").content]
            ).filter(([, text]) => text.includes("%"));"""))


@contextlib.contextmanager
def code_server(vsix, home, workspace):
    program = [jdks.fetched_tool("code-server", "bin/node"),
               jdks.fetched_tool("code-server", "share/code-server/out/node/entry.js"),
               "--config", home / "config.yaml", "--user-data-dir", home / "data",
               "--extensions-dir", home / "extensions", "--disable-telemetry"]
    env = {"HOME": home, "XDG_DATA_HOME": home, "XDG_CONFIG_HOME": home, "EXTENSIONS_GALLERY": "{}"}
    (home / "data/User").mkdir(parents=True)
    (home / "data/User/settings.json").write_text(json.dumps(SETTINGS))
    run([*program, "--install-extension", vsix], env=env)
    with Process([*program, "--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-proxy",
                  "--disable-update-check", "--disable-workspace-trust", workspace],
                 env=env) as server, chromium() as driver:
        driver.get(server.wait_for(r"listening on (http://127\.0\.0\.1:\d+)")[1])
        try:
            yield Workbench(driver)
        finally:
            driver.save_screenshot(str(home / "last.png"))


def test_the_extension_lands_on_the_hot_line(build, tmp_path, result, hot_line):
    number, share = hot_line
    workspace = tmp_path / "workspace"
    (workspace / "src/main/java").mkdir(parents=True)
    shutil.copy(result.prof.samples / SOURCE, workspace / "src/main/java")
    report = result.report("hotspots", "-format", "xml")
    (workspace / "hotspots.xml").write_text(report)
    (workspace / "short.xml").write_text(report[:len(report) // 2])
    foreign = ElementTree.fromstring(report.encode())
    for element in foreign.iterfind(".//*[@path]"):
        element.set("path", "/another/machine" + element.get("path"))
    awkward = foreign.findall("hotspots/function")[1]
    awkward.attrib.update(name=AWKWARD_NAME)
    for line in awkward.findall("line"):
        awkward.remove(line)
    ElementTree.ElementTree(foreign).write(workspace / "foreign.xml")

    rows, status = ".pane .monaco-list-row", ".statusbar-item"
    with code_server(build / "share/prof/prof-hotspots.vsix", tmp_path / "home", workspace) as ide:
        def open_report(name):
            ide.command("prof: Open Hotspots Report")
            ide.pick(name)

        def assert_on_hot_line(folder):
            ide.wait_for(".tab.active", SOURCE)
            ide.wait_for(".monaco-breadcrumbs", folder)
            ide.wait_for(status, f"Ln {number}, ")
            mark = wait_until(lambda: ide.marks().get(number), ide.marks)
            assert float(re.search(r"([\d.]+)%", mark)[1]) == share

        ide.wait_for(rows, "hotspots.xml")
        open_report("hotspots.xml")
        ide.wait_for(rows, FUNCTION)
        assert_on_hot_line("samples")
        ide.driver.save_screenshot(str(tmp_path / "hot-line.png"))

        ide.command("prof: Close Hotspots Report")
        wait_until(lambda: not ide.marks(), ide.marks)
        ide.command("View: Close All Editors")
        open_report("foreign.xml")
        assert_on_hot_line("srcmainjava")

        ide.command("View: Close All Editors")
        wait_until(lambda: not ide.texts(".tab"), "the editor to close")
        ide.click(rows, f"line {number}")
        assert_on_hot_line("srcmainjava")

        ide.click(rows, AWKWARD_NAME)
        ide.wait_for(".notification-list-item-message", "<b>a&b</b>")
        assert not ide.texts(".notification-list-item-message a, .monaco-list-row b")

        awkward.set("name", "Written.again")
        ElementTree.ElementTree(foreign).write(workspace / "foreign.xml")
        ide.wait_for(rows, "Written.again")

        open_report("short.xml")
        ide.wait_for(".notification-list-item-message", "damaged or cut short")
