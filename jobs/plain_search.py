"""The MDPS paper's text search as a plain PySpark application: one job for each text, all at once.

Usage: plain_search.py FILE TEXT... It prints the lines that hold each text, in file order.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

from pyspark import SparkContext

BLOCKS = 16  # at least; a larger file is split into blocks of 32 MiB


def main(file: str, *texts: str) -> None:
    with SparkContext(appName="text search") as context:
        lines = context.textFile(file, BLOCKS)

        def search(text: str) -> list[str]:
            return lines.filter(lambda line: text in line).collect()

        with ThreadPoolExecutor(len(texts)) as threads:
            for found in threads.map(search, texts):
                sys.stdout.writelines(f"{line}\n" for line in found)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
