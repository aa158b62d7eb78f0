"""A known call chain through CPython's trampolines."""


def inner(n):
    total = 0
    for i in range(n):
        total += i
    return total


def middle(n):
    return inner(n) + 1


def outer():
    for _ in range(100):
        middle(20000)


outer()
