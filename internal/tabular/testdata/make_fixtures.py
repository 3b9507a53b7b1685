"""Writes the Parquet and xlsx files of this folder, with the programs that people use.

Needs pyarrow, polars, pandas, openpyxl, XlsxWriter and DuckDB. The tests work the same rows out again, in
fixtureRows, so a change here needs one there.
"""

import datetime as dt
import os
import subprocess
from decimal import Decimal

import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.utils.datetime import CALENDAR_MAC_1904

os.chdir(os.path.dirname(os.path.abspath(__file__)))

rows = range(600)
columns = {
    "x": [None if i % 7 == 3 else i / 4 - 3 for i in rows],
    "count": [i * i % 101 - 50 for i in rows],
    "ok": [None if i % 11 == 5 else i % 3 == 0 for i in rows],
    "site": [None if i % 13 == 6 else ["Oslo", "Zürich", "東京", "007"][i % 4] for i in rows],
    "id": [2**60 + i % 5 for i in rows],
    "day": [dt.date(2024, 2, 27) + dt.timedelta(i % 6) for i in rows],
}

table = pa.table(columns)
pq.write_table(table, "pyarrow.parquet")
small = dict(row_group_size=550, data_page_size=64, write_batch_size=37)
pq.write_table(table, "pyarrow_plain.parquet", use_dictionary=False, compression="gzip", **small)
pq.write_table(table, "pyarrow_outgrown_dictionary.parquet", dictionary_pagesize_limit=200, compression="lz4", **small)
pq.write_table(
    table, "pyarrow_v2.parquet", data_page_version="2.0", use_dictionary=False, compression="zstd", write_page_checksum=True,
    column_encoding={"x": "BYTE_STREAM_SPLIT", "count": "DELTA_BINARY_PACKED", "site": "DELTA_BYTE_ARRAY", "ok": "RLE"}, **small,
)
pq.write_table(table.slice(0, 0), "pyarrow_empty.parquet")
pl.DataFrame(columns).with_columns(pl.col("site").cast(pl.Categorical)).write_parquet("polars.parquet", row_group_size=250)
pl.DataFrame(columns).select("x", "count").to_pandas().iloc[[0, 1, 5]].to_parquet("pandas.parquet")

moments = [dt.datetime(1969, 12, 31, 23, 59, 58, 500000), dt.datetime(2024, 3, 1), None]
amounts = [Decimal("-0.05"), Decimal("1234.50"), None]
types = pa.table({
    "int8": pa.array([-128, 127, None], pa.int8()),
    "uint32": pa.array([0, 2**32 - 1, None], pa.uint32()),
    "uint64": pa.array([1, 2**64 - 1, None], pa.uint64()),
    "float16": pa.array([-1.5, 2.0**-24, None], pa.float32()).cast(pa.float16()),
    "float32": pa.array([0.25, -3, float("nan")], pa.float32()),
    "decimal": pa.array(amounts, pa.decimal128(9, 2)),
    "wide_decimal": pa.array(amounts, pa.decimal128(30, 2)),
    "millis": pa.array(moments, pa.timestamp("ms")),
    "nanos": pa.array(moments, pa.timestamp("ns", "UTC")),
    "clock": pa.array([dt.time(0, 0, 1), dt.time(13, 30), None], pa.time64("us")),
    "nothing": pa.nulls(3),
    "digits": ["1.5", " 2 ", "NA"],
    "list": [[1], [2, 3], None],
    "struct": [{"a": 1, "b": 2}, {"a": 3, "b": 4}, None],
    "infinite": [1.0, None, float("inf")],
    "rounded": [1.0, float(2**60), None],
})
pq.write_table(types, "types.parquet")
pq.write_table(types, "types_legacy.parquet", use_deprecated_int96_timestamps=True, store_decimal_as_integer=True, use_dictionary=False)

# A spreadsheet holds 15 digits, so people keep longer numbers as text.
sheet_rows = list(zip(*{**columns, "id": [str(i) for i in columns["id"]]}.values()))

book = openpyxl.Workbook()
book.epoch = CALENDAR_MAC_1904
for row in [list(columns), *sheet_rows]:
    book.active.append(row)
book.save("openpyxl.xlsx")

with xlsxwriter.Workbook("xlsxwriter.xlsx", {"default_date_format": "d. mmm yyyy"}) as book:
    book.add_worksheet("About").write_column("A1", ["Field survey", "Ask Ann for details"])
    sheet = book.add_worksheet("Data")
    sheet.merge_range("B1:E1", "Survey, spring 2024")
    for r, row in enumerate([list(columns), *sheet_rows]):
        sheet.write_row(r + 2, 1, row)
    sheet.set_column("B:B", None, book.add_format({"num_format": '0.0 "days"'}))
    sheet.write("J9", "checked")
    old = book.add_worksheet("Old")
    old.write_column("A1", ["x", 1, 2])
    old.hide()

with xlsxwriter.Workbook("xlsxwriter_formulas.xlsx") as book:
    sheet = book.add_worksheet()
    sheet.write_row("A1", ["calculated", "uncalculated"])
    sheet.write_formula("A2", "=1+2", None, 3)
    sheet.write_formula("B2", "=2+2")

book = openpyxl.Workbook()
book.remove(book.active)
bold = TextBlock(InlineFont(b=True), "No")
for name, content in {
    "Gaps": [["y"], [1], [], [3]],
    "Formats": [["share", "when", "name"], [0.125, dt.datetime(2024, 3, 1, 6, 30), CellRichText(bold, "rth")], [1.1, dt.time(13, 30), 12]],
    "Formula": [["x", "y"], [1, 2], [3, "=A3*2"]],
    "Error": [["x", "y"], [1, 2], [3, "#DIV/0!"]],
    "Merged": [["site", "y"], ["a", 1], [None, 2], ["b", 3]],
    "Total": [["site", "y"], ["a", 1], ["b", 2], ["Total", 3]],
    "Sum": [["site", "y"], ["a", 1], ["b", 2], ["c", 5], ["d", 4], [None, 12]],
    "Long": [["id", "y"], [2**60, 1]],
    "Empty": [],
}.items():
    sheet = book.create_sheet(name)
    for row in content:
        sheet.append(row)
book["Formats"]["A2"].number_format = "0%"
book["Merged"].merge_cells("A2:A3")
book.save("sheets.xlsx")

waits = [dt.timedelta(hours=36), dt.timedelta(hours=-6), None]
durations = pa.table({"n": [1, 2, 3], "coarse": pa.array(waits, pa.duration("ms")), "fine": pa.array(waits, pa.duration("ns"))})
durations.to_pandas().to_parquet("pandas_durations.parquet")
pl.from_arrow(durations).write_parquet("polars_durations.parquet")

far_apart = pa.table({"y": pa.array([2_000_000_000, -2_000_000_000, None, 2_000_000_001, 5], pa.int32())})
pq.write_table(far_apart, "pyarrow_deltas.parquet", data_page_version="2.0", use_dictionary=False, column_encoding="DELTA_BINARY_PACKED")
subprocess.run(["duckdb", "-c", """COPY (SELECT y, INTERVAL 36 HOURS AS wait, INTERVAL 14 MONTHS AS age FROM 'pyarrow_deltas.parquet')
    TO 'duckdb_deltas.parquet' (PARQUET_VERSION v2)"""], check=True)

pq.write_table(
    pa.table({"y": [None, None, 1.0, 2.0]}), "pyarrow_null_page.parquet", data_page_version="2.0", use_dictionary=False,
    write_statistics=False, max_rows_per_page=2,
)
