"""Rewrites the chunks of stream files, with fresh checksums."""
import dataclasses
import struct
import zlib

EVENTS, ATTRIBUTES = 1, 2


@dataclasses.dataclass
class Chunk:
    kind: int
    flags: int
    fields: bytes  # The header's, after the checksums.
    body: bytes

    def packed(self):
        header = struct.pack(
            "<BBHII", self.kind, self.flags, 0, len(self.body), zlib.crc32(self.body)
        )
        header += self.fields
        return struct.pack("<I", zlib.crc32(bytes(4) + header)) + header + self.body


def chunks_of(stream):
    data, offset, chunks = stream.read_bytes(), 40, []
    while offset < len(data):
        kind, flags, _, size = struct.unpack_from("<BBHI", data, offset + 4)
        body = offset + 56
        chunks.append(Chunk(kind, flags, data[offset + 16 : body], data[body : body + size]))
        offset = body + size
    return chunks


def rewrite(stream, change):
    """`change` takes the list of chunks, and may alter it."""
    chunks = chunks_of(stream)
    change(chunks)
    stream.write_bytes(stream.read_bytes()[:40] + b"".join(chunk.packed() for chunk in chunks))


def streams_of(trace):
    return sorted(max(trace.glob("run-*")).glob("*.stream"))


def segments_of(stream):
    """The oldest first."""
    found = stream.parent.glob(f"{stream.stem}.*.segment")
    return sorted(found, key=lambda file: int(file.suffixes[-2][1:]))


def add_attributes(stream, body):
    """As the second chunk. Each key and each value in `body` ends with a zero byte."""
    rewrite(stream, lambda chunks: chunks.insert(1, Chunk(ATTRIBUTES, 0, chunks[0].fields, body)))


def spread_over_hosts(trace):
    """Gives each process a host of its own."""
    for stream in streams_of(trace):
        host = stream.name.split(".thread")[0].encode()
        add_attributes(stream, b"host\0%s\0" % host)
