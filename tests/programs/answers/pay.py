"""Spends its time in one line, then waits for a queue."""

import queue
import threading


def score():
    return sum(range(20_000_000))  # hot


def pay(orders):
    orders.get()  # waits


score()
waiting = queue.Queue()
threading.Timer(0.6, waiting.put, [1]).start()
pay(waiting)
