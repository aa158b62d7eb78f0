"""Keeps CPython busy in several of its C libraries, for the seconds given."""

import decimal
import hashlib
import json
import pickle
import re
import sqlite3
import sys
import time
import zlib


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def work(database: sqlite3.Connection) -> None:
    rows = [{"id": n, "name": f"item{n * 7919 % 1000}", "tags": [n, str(n)]} for n in range(500)]
    text = json.dumps(rows)
    pickle.loads(pickle.dumps(sorted(json.loads(text), key=lambda row: row["name"])))
    hashlib.sha256(zlib.decompress(zlib.compress(text.encode()))).digest()
    names = re.findall(r'"name": "([a-z]+)(\d+)"', text)
    database.executemany("insert into items values (?, ?)", names)
    database.execute("select number, count(*) from items group by 1 order by 2").fetchall()
    database.execute("delete from items")
    sum(decimal.Decimal(number).sqrt() for _, number in names[:100])
    compile(text[: text.index("}", 3000) + 1] + "]", "rows", "eval")
    fibonacci(17)


def main() -> None:
    database = sqlite3.connect(":memory:")
    database.execute("create table items (word, number)")
    end = time.process_time() + float(sys.argv[1])
    while time.process_time() < end:
        work(database)


main()
