"""scenes.py NAME...: Python programs whose true stacks are known. Work is counted in CPU time."""

import asyncio
import ctypes
import gc
import os
import sys
import threading
import time


def spin(seconds=0.15):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(200))  # the hot line


class Größe:
    def 測定(self):
        spin()


def names():
    def inner():
        Größe().測定()
    inner()


def callback():
    def compare(left, right):
        spin(0.05)
        return 0

    def key(item):
        kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
        ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, kind(compare))
        return item
    sorted([1, 2, 3], key=key)


def numbers():
    for _ in range(3):
        spin(0.05)
        yield 1


def generator():
    def relay():
        yield from numbers()
    sum(relay())


def coroutine():
    async def step():
        await asyncio.sleep(0)
        spin()

    async def task():
        await step()
    asyncio.run(task())


def threads():
    """One thread works without the interpreter's lock, one with it, and one sleeps."""
    def unlocked():
        block = ctypes.create_string_buffer(1 << 20)
        while time.thread_time() < 0.15:
            ctypes.CDLL(None).memset(block, 0, len(block))

    def locked():
        spin()

    def dozing():
        time.sleep(0.3)
    started = [threading.Thread(target=work) for work in (unlocked, locked, dozing)]
    for thread in started:
        thread.start()
    for thread in started:
        thread.join()


def foreign():
    """A thread that Python did not start."""
    def entered(_):
        spin()
    libc, thread = ctypes.CDLL(None), ctypes.c_void_p()
    start = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(entered)
    libc.pthread_create(ctypes.byref(thread), None, start, None)
    libc.pthread_join(thread, None)


def forked():
    if not os.fork():
        spin()
        os._exit(0)
    os.wait()


def churn():
    """Each function takes over the memory of the last, and calls a helper that matches its name."""
    for number in range(100, 400):
        kind = "ab"[number % 2]
        scope = {"helper": (helper_a, helper_b)[number % 2]}
        exec(compile(f"def made_{kind}{number}(): helper()", "made", "exec"), scope)
        scope.pop(f"made_{kind}{number}")()


def helper_a():
    spin(0.001)


def helper_b():
    spin(0.001)


def tell_line():
    print(sys._getframe(1).f_lineno)
    spin(0.02)


def far_lines():
    """Steps that one entry of a table cannot hold: many lines, many instructions, and back."""
    scope = {"tell": tell_line}
    exec("def far(x=0):\n tell()" + "\n" * 300 + " " + "x += 1; " * 200 + "tell()\n"
         " (lambda _: tell)(" + "\n" * 200 + "0)()\n tell()", scope)
    thread = threading.Thread(target=scope["far"])
    thread.start()
    thread.join()


def rare():
    """An instruction that compilers move out of the loop's main part."""
    class Matrix:
        def __imatmul__(self, other):
            spin()
    matrix = Matrix()
    matrix @= 1


def descend(depth):
    return descend(depth - 1) if depth else spin()


def deep():
    descend(900)


def too_deep():
    sys.setrecursionlimit(10_000)
    descend(5000)


def causes():
    """Reaches each kind of probe, and wakes a thread."""
    reader, writer = os.pipe()
    listener = threading.Thread(target=os.read, args=(reader, 1))
    listener.start()
    plugin = ctypes.CDLL("./plugin.so")
    for _ in range(60):
        plugin.plugin_entry()
    gc.collect()
    os.getppid()
    os.write(writer, b".")
    listener.join()


def asleep():
    print(flush=True)
    time.sleep(600)


def busy():
    print(flush=True)
    names()
    spin(600)


def replaced():
    spin(0.05)
    os.execv(sys.executable, [sys.executable, __file__, "names"])


for scene in sys.argv[1:]:
    globals()[scene]()
