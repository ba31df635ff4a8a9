"""Makes flight recordings, and reads them with the JDK's consumer API."""

import re
from collections import namedtuple

from harness.jdks import find_jdk
from harness.process import run

QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]

Event = namedtuple("Event", "file type thread amount is_truncated frames")
Frame = namedtuple("Frame", "holder method line type")


def record(workloads, jdk, path, seconds=0.6):
    """Runs Recorded.java with the JDK's `profile` settings, without their thresholds of time."""
    settings = next(jdk.home.glob("**/lib/jfr/profile.jfc")).read_text()
    own_settings = path.with_suffix(".jfc")
    own_settings.write_text(re.sub(r'(threshold"[^>]*>)\d+ ms', r"\g<1>0 ms", settings))
    flag = f"-XX:StartFlightRecording=filename={path},settings={own_settings}"
    run(workloads.java(jdk, "Recorded", seconds, flags=[flag, *QUICK_START]), cwd=path.parent)
    return path


def read_events(workloads, *paths, reader=None):
    reader = reader or find_jdk(17)
    classes = workloads.classes("ReadRecording", find_jdk(11))
    output = run([reader.java, *QUICK_START, "-cp", classes, "ReadRecording", *paths]).stdout
    rows = (line.split("\t") for line in output.splitlines())
    return [Event(file, kind, thread, int(amount), truncated == "true",
                  tuple(Frame(*frame.rsplit("|", 3)) for frame in frames if frame))
            for file, kind, thread, amount, truncated, *frames in rows]
