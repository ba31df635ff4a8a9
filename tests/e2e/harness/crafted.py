"""Writes pprof, JFR and perf.data files byte by byte, such as no tool would."""

import struct


def varint(number):
    """As protocol buffers have it, and JFR below 2^56."""
    out = bytearray()
    while number >= 0x80:
        out.append(number & 0x7f | 0x80)
        number >>= 7
    return bytes(out + bytes([number]))


def varints(*numbers):
    return b"".join(map(varint, numbers))


def field(number, *parts):
    """Of a protocol buffer: a number, or else the bytes joined."""
    if parts and isinstance(parts[0], int):
        return varints(number << 3, parts[0])
    body = b"".join(parts)
    return varints(number << 3 | 2, len(body)) + body


def pprof(*parts, strings=()):
    """Counts samples. Its own strings are the first three."""
    return b"".join([field(1, field(1, 1), field(2, 2)), *parts,
                     *(field(6, text) for text in (b"", b"samples", b"count", *strings))])


def pprof_function(number, name):
    return field(5, field(1, number), field(2, name))


def pprof_location(number, *functions):
    return field(4, field(1, number), *(field(4, field(1, function)) for function in functions))


def pprof_sample(locations, *labels):
    return field(2, field(1, varints(*locations)), field(2, 1), *labels)


def jfr_string(text):
    return varints(3, len(text)) + text


class Jfr:
    """One chunk. A type's fields are `NAME:TYPE`, with * before a constant and [] after a list."""

    STACK_TYPES = {
        "long": "", "java.lang.String": "",
        "Class": "name:java.lang.String",
        "Method": "type:*Class name:*java.lang.String descriptor:*java.lang.String",
        "Frame": "method:*Method lineNumber:long",
        "Stack": "frames:Frame[]",
        "jdk.ExecutionSample": "stackTrace:*Stack",
    }

    def __init__(self, types):
        self.types = types
        self.ids = {name: number for number, name in enumerate(types, 2)}
        self.strings = {}

    def record(self, type_id, body):
        """Its size is padded to four bytes, as the JDK's is."""
        size = 4 + len(varint(type_id)) + len(body)
        padded = bytes(size >> shift & 0x7f | 0x80 for shift in (0, 7, 14)) + bytes([size >> 21])
        return padded + varint(type_id) + body

    def event(self, name, *parts):
        return self.record(self.ids[name], b"".join(parts))

    def constants(self, name, *values):
        """Their ids count from 1."""
        entries = b"".join(varint(number) + value for number, value in enumerate(values, 1))
        return self.record(1, varints(0, 0, 0, 0, 1, self.ids[name], len(values)) + entries)

    def element(self, tag, attributes, children=()):
        texts = [tag, *(str(text) for pair in attributes.items() for text in pair)]
        tag, *rest = (self.strings.setdefault(text, len(self.strings)) for text in texts)
        return varints(tag, len(attributes), *rest, len(children)) + b"".join(children)

    def field_element(self, spelling):
        name, kind = spelling.split(":")
        return self.element("field", {
            "name": name, "class": self.ids[kind.strip("*[]")],
            **({"constantPool": "true"} if kind[0] == "*" else {}),
            **({"dimension": 1} if kind[-1] == "]" else {})})

    def chunk(self, *records):
        root = self.element("root", {}, [
            self.element("class", {"name": name, "id": self.ids[name]},
                         [self.field_element(spelling) for spelling in fields.split()])
            for name, fields in self.types.items()])
        strings = b"".join(jfr_string(text.encode()) for text in self.strings)
        body = self.record(0, varints(0, 0, 0, len(self.strings)) + strings + root)
        body += b"".join(records)
        return struct.pack(">4sHH7QI", b"FLR", 2, 0, 68 + len(body), 68, 68, 1, 0, 0, 10**9,
                           1) + body


def perf_record(kind, body, misc=2):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


# Its samples have an address and a thread.
PERF_EVENT = perf_record(64, struct.pack("<IIQQQ32x", 1, 64, 0, 1000, 3))


def perf_data(*records):
    """As written to a pipe, with one event."""
    return b"".join([b"PERFILE2", struct.pack("<Q", 16), PERF_EVENT, *records])


def perf_sample(pid, address=0x1000):
    return perf_record(9, struct.pack("<QII", address, pid, pid))


def perf_mapping(pid, start, path=b"//anon"):
    return perf_record(1, struct.pack("<IIQQQ", pid, pid, start, 0x1000, 0) + path + b"\0")


def perf_fork(pid, parent):
    return perf_record(7, struct.pack("<IIIIQ", pid, parent, pid, parent, 0))


def perf_exit(pid, parent):
    return perf_record(4, struct.pack("<IIIIQ", pid, parent, pid, parent, 0))


def perf_compressed(blocks):
    """A zstd stream. A block is bytes, or a byte and how often it repeats, up to 128 K."""
    stream = b"\x28\xb5\x2f\xfd\x00\x38" + b"".join(
        (len(block) << 3).to_bytes(3, "little") + block if isinstance(block, bytes) else
        (block[1] << 3 | 2).to_bytes(3, "little") + bytes([block[0]]) for block in blocks)
    return b"".join(perf_record(81, stream[at:at + 60000]) for at in range(0, len(stream), 60000))
