"""Reads a merged CLOG2 log without weft, and asserts what Jumpshot's converter demands of it."""
import collections
import struct

PREAMBLE_SIZE, HEADER_SIZE = 1024, 24
END_LOG, END_BLOCK, STATE, EVENT, _, BARE, CARGO, MESSAGE, _, COMMUNICATOR, _, _ = range(12)
RECORD_SIZES = [24, 24, 136, 128, 64, 32, 64, 48, 40, 72, 72, 32]
SEND, RECEIVE = -101, -102
# MPE's readers go by position.
KEYS = """is_big_endian is_finalzed block_size num_buffered_blocks max_comm_world_size
max_thread_count known_eventID_start user_eventID_start known_solo_eventID_start
user_solo_eventID_start known_stateID_count user_stateID_count known_solo_eventID_count
user_solo_eventID_count commtable_fptr""".split()

Record = collections.namedtuple("Record", "time comm rank thread kind body")


def read_preamble(data):
    version, *words = data[:PREAMBLE_SIZE].rstrip(b"\0").decode().split("\0")
    assert version == "CLOG-02.44", version
    assert words[:-2:2] == [f"{key}=" for key in KEYS], words
    preamble = dict(zip(KEYS, words[1::2]))
    assert preamble.pop("is_big_endian") == preamble.pop("is_finalzed") == "TRUE "
    units, unit, rest = map(int, words[-3:])
    numbers = {key: int(value) for key, value in preamble.items()}
    return {**numbers, "commtable_fptr": units * unit + rest}


def read_records(data, preamble):
    size, table = preamble["block_size"], preamble["commtable_fptr"]
    assert table > PREAMBLE_SIZE and (table - PREAMBLE_SIZE) % size == 0, "blocks are whole"
    (entries,) = struct.unpack_from(">i", data, table)
    assert len(data) == table + 4 + 40 * entries, "the table of communicators ends the file"
    for start in range(PREAMBLE_SIZE, table, size):
        block, at = data[start : start + size], 0
        while True:
            *header, kind = struct.unpack_from(">d4i", block, at)
            if kind in (END_LOG, END_BLOCK):
                assert (kind == END_LOG) == (start + size == table), "the last block ends the log"
                break
            yield Record(*header, kind, block[at + HEADER_SIZE : at + RECORD_SIZES[kind]])
            at += RECORD_SIZES[kind]


class Log:
    """`states` counts those that ended, by name. `messages` has (sender, receiver, tag, bytes)."""

    def __init__(self, path):
        data = path.read_bytes()
        self.preamble = read_preamble(data)
        self.states = collections.Counter()
        self.world_ranks, self.begin_events, self.end_events, self.solo_events = {}, {}, {}, set()
        self.open_states = collections.Counter()
        self.message_ends = {SEND: [], RECEIVE: []}
        latest = 0
        for record in read_records(data, self.preamble):
            assert record.time >= latest, f"out of order at {record}"
            assert 0 <= record.rank < self.preamble["max_comm_world_size"], record
            assert 0 <= record.thread < self.preamble["max_thread_count"], record
            latest = record.time
            self.apply(record)
        assert not +self.open_states, f"states without an end: {+self.open_states}"
        sends, receives = (sorted(self.message_ends[side]) for side in (SEND, RECEIVE))
        assert sends == receives, "each send has its receive"
        self.messages = [
            (self.world_ranks[sender], self.world_ranks[receiver], tag, size)
            for sender, receiver, tag, size in sends
        ]

    def apply(self, record):
        words = struct.unpack(f">{len(record.body) // 4}i", record.body)
        here = record.comm, record.rank
        if record.kind == COMMUNICATOR:
            _, comm, rank, world_rank = words[:4]
            self.world_ranks[comm, rank] = world_rank
        elif record.kind == STATE:
            name = record.body[40:72].partition(b"\0")[0].decode()
            self.begin_events[words[1]] = self.end_events[words[2]] = name
        elif record.kind == EVENT:
            self.solo_events.add(words[0])
        elif record.kind in (BARE, CARGO):
            assert here in self.world_ranks, f"an unknown rank at {record}"
            self.apply_event(words[0], (*here, record.thread))
        elif record.kind == MESSAGE:
            side, peer, (tag, size) = words[0], words[1:3], words[3:5]
            assert {here, peer} <= self.world_ranks.keys(), f"an unknown rank at {record}"
            ends = (here, peer) if side == SEND else (peer, here)
            self.message_ends[side].append((*ends, tag, size))

    def apply_event(self, event, timeline):
        if event in self.begin_events:
            self.open_states[timeline, self.begin_events[event]] += 1
        elif event in self.end_events:
            name = self.end_events[event]
            assert self.open_states[timeline, name] > 0, f"{name} ends without a begin"
            self.open_states[timeline, name] -= 1
            self.states[name] += 1
        else:
            assert event in self.solo_events, f"event {event} is used before its definition"
