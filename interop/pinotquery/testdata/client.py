"""Prints what pinotdb makes of some queries. Its argument is a broker's port on loopback."""

import re
import sys

import pinotdb

connection = pinotdb.connect(host="127.0.0.1", port=int(sys.argv[1]), path="/query/sql", timeout=60)


def show(sql, parameters=None, **options):
    cursor = connection.cursor()
    print(sql)
    try:
        cursor.execute(sql, parameters, **options)
    except pinotdb.exceptions.DatabaseError as error:
        print("  error", re.findall(r"'errorCode': (\d+)", str(error)))
        return
    print("  columns", cursor.description, cursor.schema)
    print("  scanned", cursor.query_stats["numDocsScanned"], "of", cursor.query_stats["totalDocs"])
    for row in cursor:
        print("  row", ascii(row))


show("SELECT count(*) FROM hybrid")
show("SELECT * FROM upserts WHERE id BETWEEN 140000 AND 140030 ORDER BY id LIMIT 40")
show("SELECT service, avg(price) AS mean, max(ts) FROM logical GROUP BY service ORDER BY mean DESC")
show("SELECT count(*) FROM plain WHERE note = %(note)s AND qty > %(qty)s", {"note": "it's", "qty": 3})
show("SELECT optText, sum(score) FROM streamed GROUP BY 1 ORDER BY 1", queryOptions="enableNullHandling=true")
show("SELECT id, ts FROM plain WHERE id < 0")
show("SELECT distinctCountThetaSketch(id) FROM plain")
show("SELECT missing FROM plain")
show("SELECT id FROM missing")
show("SELECT FROM")
