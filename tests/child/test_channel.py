import asyncio
import random
import socket
from enum import Enum
from http import HTTPStatus

from gqlmcp.child.channel import Channel, plain


async def test_messages_of_any_size_arrive_whole_and_in_order_both_ways():
    chance = random.Random(0)
    sent = [
        (number, "feed", (chance.randbytes(chance.choice([0, 7, 5_000, 1_700_000])),))
        for number in range(100)
    ]
    near, far = map(Channel, socket.socketpair())
    echoed, ended = [], asyncio.Event()
    for channel in (near, far):
        channel.connection.setblocking(False)
    far.listen(lambda messages: [far.send(*head, *rest) for *head, rest in messages], ended.set)
    near.listen(echoed.extend, lambda: None)
    for *head, rest in sent:
        near.send(*head, *rest)
        if chance.random() < 0.5:
            await asyncio.sleep(0)
    while len(echoed) < len(sent):
        await asyncio.sleep(0)
    assert echoed == sent
    near.stop_listening()
    near.connection.close()
    await ended.wait()
    far.connection.close()


def test_no_class_of_the_app_crosses():
    kind = Enum("Kind", {"A": "a"}, type=str)
    value = plain({kind.A: (HTTPStatus.OK, bytearray(b"x"), True, iter([kind.A]))}, list)
    assert repr(value) == "{'a': (200, b'x', True, ['a'])}"
