#!/usr/bin/env python3
"""Checks every Java caller-to-callee edge of a result, and every line, against the class files.

docs/accuracy.md gives the rules. Needs tests/tools/dump_samples, built in $PROF_BUILD. Exits with 1
if an edge is impossible or a line is wrong.
"""

import argparse
import collections
import functools
import re
import sys
from typing import NamedTuple, Optional

from class_file import parameters_of
from class_path import ClassPath
from samples import HEAP_FRAMES, UNKNOWN, Frame, Profile

POSSIBLE, UNCHECKED = "possible", "unchecked"

# The stubs through which native code enters Java.
ENTRY_STUB = re.compile(r"call_stub|upcall", re.IGNORECASE)

METHOD_HANDLE, VAR_HANDLE = "java.lang.invoke.MethodHandle", "java.lang.invoke.VarHandle"
LAMBDA_FORM = re.compile(r"java\.lang\.invoke\.(LambdaForm\$\w+|\w+\$Holder)")
# The JVM links a call of one of these, or an invokedynamic, to an adapter that it makes.
HANDLE_ADAPTER = re.compile(LAMBDA_FORM.pattern + r"|java\.lang\.invoke\.VarHandleGuards")
# The class data archive holds other versions of these than the JDK's image does.
REGENERATED = re.compile(r"java\.lang\.invoke\.\w+\$Holder")
# The JVM adds methods to a flight recorder event's class as it loads it.
RECORDER_EVENTS = {"jdk.internal.event.Event", "jdk.jfr.Event"}
# A native method whose code the JVM generates, and the Java method that this code calls.
GENERATED_CALLS = {("jdk.internal.vm.Continuation.enterSpecial",
                    "jdk.internal.vm.Continuation.enter")}


class Signature(NamedTuple):
    class_name: str
    name: str
    parameters: str

    @classmethod
    def of(cls, frame):
        class_name, _, name = frame.name.rpartition(".")
        return cls(class_name, name, frame.full_name[len(frame.name):])


class Fault(NamedTuple):
    """An impossible edge or, with no `callee`, a frame with a wrong line or index."""
    frame: Optional[Frame]
    callee: Optional[Frame]
    reason: str

    def __str__(self):
        frames = (frame._replace(address="0x0") for frame in (self.frame, self.callee) if frame)
        return f"{' -> '.join(map(str, frames))}: {self.reason}"


class Trail(NamedTuple):
    """What is known of a stack, from its root up to some frame."""
    caller: Optional[Frame] = None  # the last Java frame
    since: str = "stubs"  # what followed it: only stubs, or else last a "gap", "native" or "entry"
    edges: int = 0
    unchecked: int = 0
    faults: tuple = ()


class Checker:
    def __init__(self, classes):
        self._classes = classes
        self.check_edge = functools.cache(self._check_edge)
        self.check_line = functools.cache(self._check_line)

    def _methods(self, signature):
        """Several if a bridge differs only in its return type. None without a class file."""
        owner = signature.class_name and self._classes.find(signature.class_name)
        if not owner:
            return None
        methods = [method for method in owner.methods.get(signature.name, ())
                   if parameters_of(method.descriptor) == signature.parameters]
        may_have_more = (REGENERATED.fullmatch(owner.name)
                         or RECORDER_EVENTS & (self._classes.supertypes(owner.name) or set()))
        return methods or (None if may_have_more else [])

    def _is_signature_polymorphic(self, invoke):
        return invoke.class_name in (METHOD_HANDLE, VAR_HANDLE) and any(
            method.is_native for method in
            self._classes.find(invoke.class_name).methods.get(invoke.name, ()))

    def _can_dispatch(self, invoke, target):
        """Whether an invoke with the name and descriptor of `target` can end up there."""
        owner = target.owner
        if target.is_static != (invoke.kind == "static"):
            return False
        if invoke.name == "<init>":
            return owner.name == invoke.class_name
        above_named = self._classes.supertypes(invoke.class_name)
        above_owner = self._classes.supertypes(owner.name)
        if above_named is None or above_owner is None:
            return True
        resolved = self._classes.inherited(invoke.class_name, invoke.name, invoke.descriptor)
        if resolved is target:
            return True
        if invoke.kind in ("static", "special"):
            return not resolved and owner.is_interface and owner.name in above_named
        if invoke.class_name in above_owner:
            return True
        # The receiver may be of a third class, which joins the named type and the owner.
        if invoke.kind == "interface":
            return not owner.is_final
        return owner.is_interface and not resolved

    def _can_call(self, invoke, callee):
        if invoke.kind == "dynamic":
            return bool(LAMBDA_FORM.fullmatch(callee.class_name))
        if self._is_signature_polymorphic(invoke):
            # linkToStatic and its kin jump to whatever method their last argument names.
            return (invoke.name.startswith("linkTo")
                    or (invoke.class_name, invoke.name) == (callee.class_name, callee.name)
                    or bool(HANDLE_ADAPTER.fullmatch(callee.class_name)))
        if (invoke.name, parameters_of(invoke.descriptor)) != (callee.name, callee.parameters):
            return False
        targets = self._methods(callee)
        if targets is None:
            # No class with a class file inherits from one without.
            return (invoke.kind in ("virtual", "interface")
                    or invoke.class_name == callee.class_name
                    or not self._classes.supertypes(invoke.class_name))
        return any(target.descriptor == invoke.descriptor and self._can_dispatch(invoke, target)
                   for target in targets)

    def _check_edge(self, caller, callee):
        """POSSIBLE, UNCHECKED, or why `caller` cannot have called `callee` directly."""
        methods = self._methods(Signature.of(caller))
        if methods is None or callee.name == UNKNOWN:
            return UNCHECKED
        if (caller.name, callee.name) in GENERATED_CALLS:
            return POSSIBLE
        index = caller.bytecode_index
        invokes = [invoke for method in methods for at, invoke in method.instructions.items()
                   if invoke and index in (None, at)]
        if any(self._can_call(invoke, Signature.of(callee)) for invoke in invokes):
            return POSSIBLE
        if index is None:
            return "no invoke in the caller fits"
        return f"the caller has {' or '.join(map(str, invokes)) or 'no invoke'} there"

    def _check_line(self, frame):
        """What is wrong with a frame's method, bytecode index or line, or None."""
        methods, index = self._methods(Signature.of(frame)), frame.bytecode_index
        if methods is None:
            return None
        if not methods:
            return None if frame.name.startswith(METHOD_HANDLE) else "the class has no such method"
        lines = {line for method in methods if index is None or index in method.instructions
                 for line in method.lines_at(index)}
        if not lines:
            return "no instruction starts at that index"
        return None if frame.line in lines else f"the class file has line {sorted(lines)}"

    def _verdict(self, trail, callee):
        """None if no edge leads to `callee`."""
        if trail.since in ("gap", "entry"):
            return None
        if trail.since == "native" or not trail.caller:
            return "Java code is entered without a call stub"
        return self.check_edge(trail.caller, callee)

    def step(self, trail, frame):
        if frame.kind == "java":
            verdict, faults = self._verdict(trail, frame), trail.faults
            if verdict not in (None, POSSIBLE, UNCHECKED):
                faults += (Fault(trail.caller, frame, verdict),)
            if reason := self.check_line(frame):
                faults += (Fault(frame, None, reason),)
            return Trail(frame, "stubs", trail.edges + (verdict is not None),
                         trail.unchecked + (verdict == UNCHECKED), faults)
        if frame.kind == "marker":
            is_gap = frame.name == HEAP_FRAMES or not trail.caller
            return trail._replace(since="gap") if is_gap else trail
        if frame.kind != "stub":
            return trail._replace(since="native")
        is_entry = trail.since == "native" and ENTRY_STUB.search(frame.name)
        return trail._replace(since="entry") if is_entry else trail

    def faults_of(self, frames):
        """The faults of one stack, given from its root."""
        return functools.reduce(self.step, frames, Trail()).faults


class Findings:
    """Counts are of samples; `edges` and `unchecked_edges` count an edge once for each sample."""

    def __init__(self, profile, classes):
        self._profile = profile
        self.java_samples = self.impossible = self.wrong_lines = 0
        self.edges = self.unchecked_edges = 0
        self.faults = collections.Counter()
        self._examples = {}
        trails = profile.fold(Trail(), Checker(classes).step)
        for sample in profile.samples:
            self._add(sample, trails[sample.stack])

    def _add(self, sample, trail):
        self.java_samples += sample.count * bool(trail.caller)
        self.edges += sample.count * trail.edges
        self.unchecked_edges += sample.count * trail.unchecked
        self.impossible += sample.count * any(fault.callee for fault in trail.faults)
        self.wrong_lines += sample.count * any(not fault.callee for fault in trail.faults)
        for text, fault in {str(fault): fault for fault in trail.faults}.items():
            self.faults[text] += sample.count
            self._examples.setdefault(text, (sample, (fault.frame, fault.callee)))

    def __repr__(self):
        def share(part, whole):
            return f"{part} ({part / max(whole, 1):.3%})"
        return (f"{self.java_samples} samples with Java frames: "
                f"{share(self.impossible, self.java_samples)} with an impossible edge, "
                f"{share(self.wrong_lines, self.java_samples)} with a wrong line; "
                f"{self.edges} edges, {share(self.unchecked_edges, self.edges)} unchecked")

    def details(self, limit=None):
        """Each fault, the commonest first, with one of its stacks."""
        return "".join(f"{count} x {text}\n{self._profile.describe(*self._examples[text])}\n\n"
                       for text, count in self.faults.most_common(limit))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result")
    parser.add_argument("--jdk", required=True, metavar="HOME", help="the JDK that the target used")
    parser.add_argument("--class-path", nargs="*", default=[], metavar="PATH",
                        help="jars and folders, as words or joined by colons")
    parser.add_argument("-v", "--verbose", action="store_true",
                        help="print each fault, with a whole stack")
    options = parser.parse_args()
    entries = [entry for word in options.class_path for entry in word.split(":") if entry]
    try:
        findings = Findings(Profile.read(options.result), ClassPath(options.jdk, entries))
    except OSError as error:
        parser.error(str(error))
    print(findings.details() if options.verbose else "", findings, sep="")
    return 1 if findings.faults else 0


if __name__ == "__main__":
    sys.exit(main())
