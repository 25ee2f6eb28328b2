"""Search a memory.db by the Python server's method, on C SQLite.

Each line of input is {"query": ..., "namespace": ..., "top_k": ...}, and is
answered by a line {"keys": [...], "seconds": ...}.
"""

import json
import sqlite3
import sys
import time

STOP_WORDS: set[str] = set(
    """a about above after again against all am an and any are as at be because been before being below between both but by
    can cannot could did do does doing done down during each few for from further had has have having he her here hers him his
    how i if in into is it its itself just me more most my no nor not now of off on once only or other our ours out over own
    same she should so some such than that the their theirs them then there these they this those through to too under until
    up very was we were what when where which while who whom why will with would you your yours""".split()  # noqa: SIM905 - a list would be a hundred lines
)

SELECT: str = """
SELECT m.key FROM memories_fts CROSS JOIN memories m ON m.id = memories_fts.rowid
WHERE memories_fts MATCH ?1 AND (?2 = '' OR m.namespace = ?2)
  AND (m.expires_at IS NULL OR m.expires_at > strftime('%Y-%m-%dT%H:%M:%SZ', 'now'))
ORDER BY rank LIMIT ?3"""


def search(db: sqlite3.Connection, query: str, namespace: str, top_k: int) -> list[str]:
    words = [word.replace('"', '""') for word in query.split() if word.lower() not in STOP_WORDS]
    match = " OR ".join(f'"{word}"' + ("*" if len(word) >= 4 else "") for word in words)
    rows = db.execute(SELECT, (match, namespace, 2 * top_k)).fetchall() if words else []
    return [key for (key,) in rows[:top_k]]


def main() -> None:
    db = sqlite3.connect(sys.argv[1])
    for line in sys.stdin:
        request = json.loads(line)
        start = time.perf_counter()
        keys = search(db, request["query"], request["namespace"], request["top_k"])
        print(json.dumps({"keys": keys, "seconds": time.perf_counter() - start}), flush=True)


if __name__ == "__main__":
    main()
