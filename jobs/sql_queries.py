"""Concurrent Spark SQL queries of mixed sizes over cached tables, as on a shared SQL server.

Each query has a thread and a pool of its own, so that Spark's FAIR mode shares between queries. The
answers are printed in the order of arrival.
"""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor

from pyspark.sql import SparkSession

PARTITIONS = {"small": 2, "medium": 8, "large": 32}
SHARES = (0.6, 0.3, 0.1)  # of the queries, for each table
QUERY = "SELECT shop, count(*), max(md5(concat(id, {salt}))) FROM {table} GROUP BY shop"


def answer(spark: SparkSession, table: str, salt: int, pool: str) -> str:
    spark.sparkContext.setLocalProperty("spark.scheduler.pool", pool)
    rows = spark.sql(QUERY.format(table=table, salt=salt)).collect()
    return f"{pool} {table} {sorted(map(tuple, rows))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=20)
    parser.add_argument("--gap-s", type=float, default=0.25, help="the mean time between arrivals")
    parser.add_argument("--rows", type=int, default=200_000, help="in each partition")
    parser.add_argument("--seed", type=int, default=0, help="of the arrivals and their order")
    options = parser.parse_args()

    spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 2).getOrCreate()
    for table, partitions in PARTITIONS.items():
        ids = spark.range(0, partitions * options.rows, 1, partitions)
        ids.selectExpr("id", "id % 4 AS shop").createTempView(table)
        spark.catalog.cacheTable(table)
        answer(spark, table, 0, "loading")

    draws = random.Random(options.seed)
    counts = [round(share * options.queries) for share in SHARES]
    tables = draws.sample(list(PARTITIONS), sum(counts), counts=counts)
    with ThreadPoolExecutor(len(tables)) as threads:
        asked = []
        for number, table in enumerate(tables, 1):
            time.sleep(draws.expovariate(1 / options.gap_s))
            asked.append(threads.submit(answer, spark, table, number, f"query-{number}"))
        for one in asked:
            print(one.result())
    spark.stop()


if __name__ == "__main__":
    main()
