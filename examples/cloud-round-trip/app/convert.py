"""Converts a CSV file of orders in dollars to JSON lines in another currency."""

import sys
from decimal import Decimal

from pyspark.sql import SparkSession, functions

SCHEMA = "order_id INT, customer STRING, dollars DECIMAL(12, 2)"


def convert(source: str, target: str, currency: str, rate: str) -> None:
    with SparkSession.builder.getOrCreate() as spark:
        orders = spark.read.csv(source, SCHEMA, header=True, mode="FAILFAST")
        amount = functions.round(orders.dollars * Decimal(rate), 2)
        converted = orders.withColumn("amount", amount).drop("dollars")
        converted.withColumn("currency", functions.lit(currency)).write.json(target)


if __name__ == "__main__":
    convert(*sys.argv[1:])
