"""A reader of closed streams that follows docs/format.md, and shares nothing with weft's own."""
import struct
import subprocess
import zlib


def columns(body):
    while body:
        size, coding = struct.unpack_from("<II", body)
        stored, body = body[8 : 8 + size], body[8 + size :]
        yield subprocess.run(
            ["zstd", "-d"], input=stored, capture_output=True, check=True
        ).stdout if coding else stored


def restore(repeats, rest):
    records = bytearray()
    for position, length, distance in struct.iter_unpack("<III", repeats):
        gap = position - len(records)
        records += rest[:gap]
        rest = rest[gap:]
        for _ in range(length):
            records.append(records[-distance])
    return records + rest


def steps(column):
    at = 0
    while at < len(column):
        group, blocks = [0] * 128, column[at]
        at += 1
        for block in range(blocks):
            header = struct.unpack_from("<4H", column, at)
            at += 8
            values = [header[i % 2] for i in range(128)]
            for half, lane, bit in (
                (h, lane, b) for h in (0, 8) for lane in (0, 1) for b in range(8)
            ):
                if header[2 + lane] >> (half + bit) & 1:
                    for j in range(8):
                        for k in range(8):
                            values[16 * k + 8 * (j % 2) + 2 * (j // 2) + lane] += (
                                column[at + j] >> k & 1
                            ) << (half + bit)
                    at += 8
            group = [step | (value & 0xFFFF) << 16 * block for step, value in zip(group, values)]
        yield from group


def read_events(path):
    """Yields each event's clock, code and payload."""
    data = path.read_bytes()
    assert data[:12] == b"weftstrm\2\0\0\0"
    at = 40
    while at < len(data):
        checksum, kind, _, _, size, body_checksum, _, count, _, last = struct.unpack_from(
            "<IBBHIIIIQQ", data, at
        )
        body = data[at + 56 : at + 56 + size]
        assert (checksum, body_checksum) == (
            zlib.crc32(bytes(4) + data[at + 4 : at + 56]),
            zlib.crc32(body),
        )
        at += 56 + size
        if kind != 1:
            continue
        repeats, rest, packed = columns(body)
        records, lows = restore(repeats, rest), [last & 0xFFFFFFFF]
        for _, step in zip(range(count - 1), steps(packed)):
            lows.append((lows[-1] - step) & 0xFFFFFFFF)
        position = high = clock = 0
        while position < len(records):
            code, length = records[position : position + 3].decode(), records[position + 3]
            position += 4
            if length == 255:
                length, position = struct.unpack_from("<I", records, position)[0], position + 4
            payload, position = records[position : position + length], position + length
            if code == "mCh":
                high = int.from_bytes(payload, "little")
                continue
            if code[0] != "m":
                clock = high << 32 | lows.pop()
            yield clock, code, payload
