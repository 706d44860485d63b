"""Parse the files of offline wandb runs, for which wandb has no public reader."""

import json
import struct

from wandb.proto.wandb_internal_pb2 import Record

# A `.wandb` file is a LevelDB log: each record is split into fragments that do not cross a block boundary.
BLOCK_BYTES = 32768
FILE_HEADER_BYTES = 7
FRAGMENT_HEADER = struct.Struct("<IHB")  # checksum, length, type
FINAL_FRAGMENT_TYPES = (1, 4)  # a complete record, or the last fragment of one


def read_records(path):
    """Yield the protobuf records of the `.wandb` file at `path`."""
    content = path.read_bytes()
    offset = FILE_HEADER_BYTES
    payload = b""
    while offset + FRAGMENT_HEADER.size <= len(content):
        remaining_block_bytes = BLOCK_BYTES - offset % BLOCK_BYTES
        if remaining_block_bytes < FRAGMENT_HEADER.size:  # padding
            offset += remaining_block_bytes
            continue
        _, length, fragment_type = FRAGMENT_HEADER.unpack_from(content, offset)
        offset += FRAGMENT_HEADER.size
        payload += content[offset : offset + length]
        offset += length
        if fragment_type in FINAL_FRAGMENT_TYPES:
            yield Record.FromString(payload)
            payload = b""


def read_offline_runs(directory):
    """Return the name, group, config, history and exit code of each offline run below `directory`."""
    return [_read_run(path) for path in sorted(directory.rglob("offline-run-*/run-*.wandb"))]


def _read_run(path):
    records = list(read_records(path))
    run = next(record.run for record in records if record.HasField("run"))
    history = [
        {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in record.history.item}
        for record in records
        if record.HasField("history")
    ]
    config = {item.key: json.loads(item.value_json) for item in run.config.update}
    exit_code = next((record.exit.exit_code for record in records if record.HasField("exit")), None)
    return {"name": run.display_name, "group": run.run_group, "config": config, "history": history, "exit": exit_code}
