"""Reads what the edge checker needs of a class file: chapters 4 and 6 of the JVM Specification."""

import functools
import re
import struct
from typing import NamedTuple

ACC_STATIC, ACC_FINAL, ACC_NATIVE, ACC_INTERFACE = 0x8, 0x10, 0x100, 0x200

UTF8, LONG, DOUBLE = 1, 5, 6
CONSTANT_SIZES = {3: 4, 4: 4, LONG: 8, DOUBLE: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3,
                  16: 2, 17: 4, 18: 4, 19: 2, 20: 2}

IINC, TABLESWITCH, LOOKUPSWITCH, WIDE = 132, 170, 171, 196
INVOKES = {182: "virtual", 183: "special", 184: "static", 185: "interface", 186: "dynamic"}
# All others take one byte.
INSTRUCTION_SIZES = {
    **dict.fromkeys([16, 18, *range(21, 26), *range(54, 59), 169, 188], 2),
    **dict.fromkeys([17, 19, 20, IINC, *range(153, 169), *range(178, 185), 187, 189, 192, 193, 198,
                     199], 3),
    197: 4,
    **dict.fromkeys([185, 186, 200, 201], 5),
}

PRIMITIVES = dict(zip("BCDFIJSZ", "byte char double float int long short boolean".split()))


@functools.cache
def parameters_of(descriptor):
    """`(I[Ljava/lang/String;)V` as in a full name: `(int, java.lang.String[])`."""
    types = re.findall(r"(\[*)(?:L([^;]+);|(\w))", descriptor[1:descriptor.rindex(")")])
    return "(%s)" % ", ".join((name.replace("/", ".") or PRIMITIVES[code]) + "[]" * len(dimensions)
                              for dimensions, name, code in types)


def instruction_size(code, index):
    opcode = code[index]
    operands = (index + 4) & ~3
    if opcode == TABLESWITCH:
        low, high = struct.unpack_from(">ii", code, operands + 4)
        return operands + 12 + 4 * (high - low + 1) - index
    if opcode == LOOKUPSWITCH:
        return operands + 8 + 8 * struct.unpack_from(">i", code, operands + 4)[0] - index
    if opcode == WIDE:
        return 6 if code[index + 1] == IINC else 4
    return INSTRUCTION_SIZES.get(opcode, 1)


class Reader:
    def __init__(self, data):
        self.data = data
        self.offset = 0

    def take(self, size):
        self.offset += size
        return self.data[self.offset - size:self.offset]

    def number(self, size=2):
        return int.from_bytes(self.take(size), "big")


class Invoke(NamedTuple):
    kind: str
    class_name: str  # empty for invokedynamic
    name: str
    descriptor: str

    def __str__(self):
        return f"invoke{self.kind} {self.class_name}.{self.name}{self.descriptor}"


class Method:
    """A native or abstract method has no instructions."""

    def __init__(self, owner, access, name, descriptor, code_attribute):
        self.owner = owner
        self.is_static = bool(access & ACC_STATIC)
        self.is_native = bool(access & ACC_NATIVE)
        self.name = name
        self.descriptor = descriptor
        self._code_attribute = code_attribute

    @functools.cached_property
    def _code_and_lines(self):
        if not self._code_attribute:
            return b"", []
        reader = Reader(self._code_attribute)
        reader.take(4)  # max_stack, max_locals
        code = reader.take(reader.number(4))
        reader.take(8 * reader.number())  # the exception table
        return code, [entry for name, data in self.owner.read_attributes(reader)
                      if name == "LineNumberTable" for entry in struct.iter_unpack(">HH", data[2:])]

    @functools.cached_property
    def instructions(self):
        """Maps the index of each instruction to its Invoke, or to None."""
        code, found, index = self._code_and_lines[0], {}, 0
        while index < len(code):
            kind = INVOKES.get(code[index])
            found[index] = kind and self.owner.invoke(kind, code[index + 1] << 8 | code[index + 2])
            index += instruction_size(code, index)
        return found

    def lines_at(self, index):
        """Several entries may start at one index, and the format prefers none. 0 is no line."""
        table = self._code_and_lines[1]
        if index is None:
            return {0, *(line for _, line in table)}
        nearest = max((start for start, _ in table if start <= index), default=None)
        return {line for start, line in table if start == nearest} or {0}


class ClassFile:
    """Class names have dots. `methods` maps a name to the methods that have it."""

    def __init__(self, data):
        reader = Reader(data)
        if reader.number(4) != 0xCAFEBABE:
            raise ValueError("not a class file")
        reader.take(4)  # the version
        self._read_constants(reader)
        access = reader.number()
        self.is_final = bool(access & ACC_FINAL)
        self.is_interface = bool(access & ACC_INTERFACE)
        self.name = self._class_name(reader.number())
        superclass = reader.number()
        self.superclass = self._class_name(superclass) if superclass else None
        self.interfaces = [self._class_name(reader.number()) for _ in range(reader.number())]
        self._read_members(reader)  # the fields
        self.methods = {}
        for access, name, descriptor, attributes in self._read_members(reader):
            method = Method(self, access, name, descriptor, attributes.get("Code"))
            self.methods.setdefault(name, []).append(method)

    def _read_constants(self, reader):
        count, self._constants = reader.number(), [None]
        while len(self._constants) < count:
            tag = reader.number(1)
            size = reader.number() if tag == UTF8 else CONSTANT_SIZES[tag]
            self._constants += [reader.take(size)] * (2 if tag in (LONG, DOUBLE) else 1)

    def _read_members(self, reader):
        return [(reader.number(), self._text(reader.number()), self._text(reader.number()),
                 dict(self.read_attributes(reader))) for _ in range(reader.number())]

    def _text(self, index):
        halves = self._constants[index].replace(b"\xc0\x80", b"\0").decode(errors="surrogatepass")
        return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _class_name(self, index):
        return self._text(int.from_bytes(self._constants[index], "big")).replace("/", ".")

    def read_attributes(self, reader):
        return [(self._text(reader.number()), reader.take(reader.number(4)))
                for _ in range(reader.number())]

    def invoke(self, kind, index):
        owner, name_and_type = struct.unpack(">HH", self._constants[index])
        name, descriptor = map(self._text, struct.unpack(">HH", self._constants[name_and_type]))
        return Invoke(kind, "" if kind == "dynamic" else self._class_name(owner), name, descriptor)

    def declared(self, name, descriptor):
        return next((method for method in self.methods.get(name, ())
                     if method.descriptor == descriptor), None)
