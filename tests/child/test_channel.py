import asyncio
import mmap
import random
import socket
from enum import Enum
from http import HTTPStatus

import pytest

from gqlmcp.child.channel import Channel, plain


@pytest.mark.parametrize("seed", range(3))
async def test_messages_of_any_size_arrive_whole_and_in_order_both_ways(tmp_path, seed):
    chance = random.Random(seed)
    sent = [
        (number, "feed", (chance.randbytes(chance.choice([0, 7, 5_000, 40_000, 200_000, 1_700_000])),))
        for number in range(100)
    ]
    (tmp_path / "memory").write_bytes(bytes(500_000))
    with (tmp_path / "memory").open("r+b") as file:
        memories = [
            mmap.mmap(file.fileno(), 0, access=mode) for mode in (mmap.ACCESS_READ, mmap.ACCESS_WRITE)
        ]
    near, far = map(Channel, socket.socketpair(), memories)
    echoed, ended = [], asyncio.Event()
    for channel in (near, far):
        channel.connection.setblocking(False)

    def echo(messages):
        for number, verb, [chunk] in messages:
            far.send(number, verb, far.share(chunk))

    def collect(messages):
        echoed.extend((number, verb, (near.fetch(chunk),)) for number, verb, [chunk] in messages)

    far.listen(echo, ended.set)
    near.listen(collect, lambda: None)
    for *head, rest in sent:
        near.send(*head, *rest)
        for _ in range(chance.randrange(4)):
            await asyncio.sleep(0)
    while len(echoed) < len(sent):
        await asyncio.sleep(0)
    assert echoed == sent
    assert any(memories[0][:100])
    near.stop_listening()
    near.connection.close()
    await ended.wait()
    far.connection.close()


def test_no_class_of_the_app_crosses():
    kind = Enum("Kind", {"A": "a"}, type=str)
    value = plain({kind.A: (HTTPStatus.OK, bytearray(b"x"), True, iter([kind.A]))}, list)
    assert repr(value) == "{'a': (200, b'x', True, ['a'])}"
