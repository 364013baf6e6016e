"""The store: table schemas, atomic writes, queries, and where the data come from."""

VERSION = "0.4.1"
