"""The bodies of `expense`, in each form that `--nodes` takes. The module is one."""

import os
import signal
import sys
import time

from generated import expense


def file(state):
    return expense.Command(goto="manager", update={"memo": state.memo + "!"})


def pay_small(state, key):
    return {"receipt": f"{state.cents} paid"}


def pay_large(state, key):
    return None


class Nodes:
    file = staticmethod(file)
    pay_small = staticmethod(pay_small)
    pay_large = staticmethod(pay_large)


nodes = Nodes()


def make():
    return sys.modules[__name__]


class Async(Nodes):
    async def file(self, state):
        print("What a body prints stays out of the JSON.")
        return file(state)


class Raising(Nodes):
    def file(self, state):
        raise RuntimeError("boom")


class Crashing(Nodes):
    def pay_small(self, state, key):
        os._exit(9)


class Interrupted(Nodes):
    def file(self, state):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.3)
        return file(state)
