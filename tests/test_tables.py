"""Tables as people save them, and files that are not what they seem."""

import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import sys
import zipfile
from contextlib import nullcontext, suppress

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from termkin.errors import InputError
from termkin.formats import files
from termkin.formats.tables import find_column, read_table, read_texts

HEADER = ["code", "trait", "note"]
ROWS = [
    ["007", "Ménière’s disease", "NA"],
    ["SEPT2", 'cancer, "in situ"; breast', None],
    ["1e5", "# of falls", "two\nlines"],
    ["-1", "asthma", "C:\\temp"],
]


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **({"lineterminator": "\n"} | dialect)).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def save(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


CLEAN = delimited()
FRAME = pl.DataFrame(ROWS, HEADER, orient="row")
WAYS = {
    "clean.csv": CLEAN,
    "semicolons.csv": delimited(delimiter=";"),
    "pipes.csv": delimited(delimiter="|"),
    "tabs.tsv": delimited(delimiter="\t"),
    "misnamed.tsv": CLEAN,
    "named-as-a-list.txt": CLEAN,
    "all-quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "spaced.csv": delimited(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "backslashes.csv": delimited(quoting=csv.QUOTE_ALL).replace('""in situ""', '\\"in situ\\"'),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "stray-nul.csv": CLEAN.replace("asthma", "asthma\0"),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "unicode-text.txt": delimited(delimiter="\t").encode("utf-16"),
    "big-endian.csv": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "title.csv": "Cohort traits\nExported on 2 May, by the data team\n\n" + CLEAN,
    "padded-title.csv": "Cohort traits,,\nVersion:,3,\n,,\n" + CLEAN + ",,\n,,\n",
    "sep-line.csv": "sep=;\n" + delimited(delimiter=";"),
    "comments.csv": '# one, two,"three\n#four\n' + CLEAN.replace("-1,", "# checked, twice\n-1,"),
    "long-preamble.csv": "#key: value\n" * 500 + CLEAN,
    "empty-rows.csv": "\n" + delimited(lineterminator="\n\n \n"),
    "empty-columns.csv": delimited([None, *row, None] for row in [HEADER, *ROWS]),
    "a.csv.gz": gzip.compress(CLEAN.encode()),
    "a.csv.bz2": bz2.compress(CLEAN.encode()),
    "a.csv.xz": lzma.compress(CLEAN.encode()),
    "a.zip": zipped({"a.csv": CLEAN, "__MACOSX/._a.csv": "x"}),
    "a.parquet": parquet(FRAME),
    "a.jsonl": FRAME.write_ndjson(),
    "a.json": json.dumps(FRAME.to_dicts(), indent=2),
    "a.xlsx": workbook(Traits=[HEADER, *ROWS]),
    "title.xlsx": workbook(About=[["Read me"]], Traits=[["Cohort traits"], [], HEADER, [], *ROWS], Empty=[]),
}


@pytest.mark.parametrize("name", WAYS)
def test_every_way_of_saving_reads_as_the_clean_table(tmp_path, name):
    table = read_texts(save(tmp_path, name, WAYS[name]))
    assert (table.frame.columns, table.column) == (HEADER, "trait")
    assert table.frame.rows() == FRAME.rows()


LISTED = "Non-cancer illness code, self-reported: asthma"


@pytest.mark.parametrize(
    ("name", "content", "column", "texts"),
    [
        ("a.txt", f"{LISTED}\n{LISTED}", None, [LISTED, LISTED]),
        ("a.txt", "cancer,breast\ncancer,lung\n", None, ["cancer,breast", "cancer,lung"]),
        ("a.txt", "disease\nasthma\n", None, ["disease", "asthma"]),
        ("a.txt", "Illness\nasthma\n", "illness", ["asthma"]),
        ("a.txt", "Smoking, description\nAlcohol, type\n", None, ["Smoking, description", "Alcohol, type"]),
        ("a.txt", '"flat" feet\n5" scar\n', None, ['"flat" feet', '5" scar']),
        ("a.txt", "# mine\n#NOF\n\n# of falls\nPAR1\n", None, ["#NOF", "# of falls", "PAR1"]),
        ("a.csv", '"id","trait"\n"1","5" scar"\n"2","gout"\n', None, ['5" scar', "gout"]),
        ("a.txt", "gout\n# days in bed\n", None, ["gout", "# days in bed"]),
        ("a.csv", "label,id\n# days in bed,\n# a comment\n", None, ["# days in bed"]),
        ("a.csv", "id,label\n# a comment,\n1,gout\n", None, ["gout"]),
        ("a.txt", "asthma\tnew\ngout\nacne\n", None, ["asthma\tnew", "gout", "acne"]),
        ("a.csv", "asthma\ngout\n", None, ["asthma", "gout"]),
        ("a.csv", "asthma\n\ndisease\n", None, ["asthma", "disease"]),
        ("a.csv", "asthma,\ngout,\n", None, ["asthma", "gout"]),
        (
            "a.csv",
            "asthma\ncancer, breast\ncancer, lung\n",
            None,
            ["asthma", "cancer, breast", "cancer, lung"],
        ),
        ("a.csv", 'Trait\n"cancer, breast"\ncancer, lung\n', None, ["cancer, breast", "cancer, lung"]),
        ("a.csv", "My list\n\ntrait\nasthma\n", None, ["asthma"]),
        ("a.csv", "id,trait\n1,\n2,gout\n", None, ["", "gout"]),
        ("a.csv", ",trait\n0,gout\n", None, ["gout"]),
        ("a.csv", "var,illness\nx1,gout\nx2,acne\n", None, ["gout", "acne"]),
        ("a.csv", "Traits,May 2020\nid,trait\n1,gout\n", "trait", ["gout"]),
        ("a.csv", "phenotype,description\nI9_HYP,hypertension\n", None, ["hypertension"]),
        ("a.csv", "id,Field_Label\n1,gout\n", "field label", ["gout"]),
        ("a.tsv", '"trait"\t"n"\n"1"\t"gout"\t5\n', None, ["gout"]),
        ("a.tsv", 'id\ttrait\n1\t"open\n2\tgout\n3\tscar 5"\n', None, ['"open', "gout", 'scar 5"']),
        ("a.tsv", "#id\ttrait\n#A\tgout\n", None, ["gout"]),
        ("a.jsonl", '"gout"\n\n"acne"\n', None, ["gout", "acne"]),
        ("a.xlsx", workbook(A=[["asthma"], ["gout"]]), None, ["asthma", "gout"]),
    ],
    ids=lambda value: repr(value)[:30] if isinstance(value, str) else "",
)
def test_no_text_is_lost_or_cut(tmp_path, name, content, column, texts):
    assert read_texts(save(tmp_path, name, content), column=column).texts.to_list() == texts


@pytest.mark.parametrize(("piped", "texts"), [(LISTED, [LISTED]), ("id,trait\n1,gout\n", ["gout"])])
def test_standard_input(monkeypatch, piped, texts):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(piped.encode()))))
    assert read_texts("-").texts.to_list() == texts


def test_blank_and_repeated_headers_keep_their_columns(tmp_path):
    frame = read_table(save(tmp_path, "a.csv", "id,,Note,note,note_2,*,^a$\n1,2,3,4,5,6,'=7\n"))
    assert frame.columns == ["id", "column_2", "Note", "note_3", "note_2", "*", "^a$_2"]
    assert frame.row(0) == ("1", "2", "3", "4", "5", "6", "=7")
    assert (find_column(frame, ["absent", "NOTE 2"]), find_column(frame, "absent")) == ("note_2", None)


def test_typed_cells_become_the_text_that_people_see(tmp_path):
    day = datetime.date(2020, 9, 2)
    sheet = save(tmp_path, "a.xlsx", workbook(A=[["id", "b", "c", "d"], [7, 1.5, day, 12345678901234]]))
    assert read_table(sheet).row(0) == ("7", "1.5", "2020-09-02", "12345678901234")
    typed = pl.DataFrame({"a": [7], "b": [["x", "y"]], "c": [day]})
    assert read_table(save(tmp_path, "a.parquet", parquet(typed))).row(0) == ("7", '["x", "y"]', "2020-09-02")
    lines = save(tmp_path, "a.jsonl", '{"a": 1.50}\n{"b": {"c": [1, true]}, "a": null}')
    assert read_table(lines).rows() == [("1.50", None), (None, '{"c": [1, true]}')]


def test_choosing_a_sheet(tmp_path):
    path = save(tmp_path, "a.xlsx", workbook(First=[["gout"]], Second=[["acne"]]))
    assert [read_texts(path, sheet=sheet).texts[0] for sheet in ("second", "1")] == ["acne", "gout"]
    for sheet in (None, "Third"):
        with pytest.raises(InputError, match="The sheets are 'First', 'Second'"):
            read_texts(path, sheet=sheet)


def far_cell():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "trait", "x"
    book.save(file)
    return file.getvalue()


BAD = {
    "empty.csv": ("", "empty"),
    "blank.txt": ("\ufeff \n\n", "empty"),
    "header.csv": ("id,trait\n", "no rows"),
    "binary.csv": (bytes(range(256)) * 9, "not text"),
    "page.csv": ("<!DOCTYPE html><title>404</title>", "web page"),
    "terms.obo": ("format-version: 1.2\n\n[Term]\nid: X:1\n", "this is an ontology"),
    "terms.ttl": ("# Ours\n@prefix : <http://example.org/> .\n", "this is an ontology"),
    "open-quote.csv": ('id,trait\n1,"gout, acute\n2,acne\n', "quote is left open"),
    "ragged.csv": ("id,trait\n1,gout\n2,cancer,breast\n", "row 3 has 3 cells"),
    "two-texts.csv": ("first,second\ngout,acne\n", "--column. The columns are 'first', 'second'"),
    "headerless.csv": ("J45,asthma\nM10,gout\n", "--column"),
    "long.txt": ("x" * 20_001, "20,000 characters"),
    "tall.csv.gz": (gzip.compress(b"a\n" * 1_000_000) * 21, "20,000,000 rows"),
    "wide.csv": ("id," * 20_000 + "\n1", "16,384 columns"),
    "cut.csv.gz": (WAYS["a.csv.gz"][:-9], "cut short"),
    "cut.csv.bz2": (WAYS["a.csv.bz2"][:-9], "cut short"),
    "cut.csv.xz": (WAYS["a.csv.xz"][:-9], "cut short"),
    "cut.xlsx": (WAYS["a.xlsx"][:-99], "cut short"),
    "cut.parquet": (WAYS["a.parquet"][:-9], "cut short"),
    "cut.jsonl": ('{"trait": "gout"}\n{"trait": "ac', "line 2 is not JSON"),
    "deep.jsonl": ('{"a":' * 100_000, "nested"),
    "past-limit.jsonl": ('{"a":' * 210 + "1" + "}" * 210, "200 levels"),
    "two.zip": (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "holds 2 files"),
    "letter.docx": (zipped({"[Content_Types].xml": "<a/>"}), "not an Excel workbook"),
    "far.xlsx": (far_cell(), "past the limit"),
    "bomb.csv.gz": (gzip.compress(b"a" * files.MEGABYTE) * 5000, "decompressed size"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_gets_one_line(tmp_path, name):
    content, message = BAD[name]
    with pytest.raises(InputError, match=message) as refusal:
        read_texts(save(tmp_path, name, content))
    assert str(refusal.value).startswith(f"{tmp_path / name}: ")
    assert "\n" not in str(refusal.value)


def test_a_missing_column_lists_the_others(tmp_path):
    with pytest.raises(InputError, match=r"no column 'illness'\. The columns are 'code', 'trait', 'note'"):
        read_texts(save(tmp_path, "a.csv", CLEAN), column="illness")


def test_the_limits_on_size_hold_for_workbooks_and_plain_files(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(InputError, match="larger than the limit"):
        read_table(save(tmp_path, "a.csv", CLEAN * 100))
    with pytest.raises(InputError, match="decompressed size"):
        read_table(save(tmp_path, "a.xlsx", WAYS["a.xlsx"]))


def test_a_damaged_parquet_file_is_read_or_refused_in_silence(tmp_path, capfd):
    data = bytearray(parquet(FRAME))
    for place in range(len(data) // 3, len(data) // 3 * 2, 7):
        with suppress(InputError):
            read_table(save(tmp_path, "a.parquet", data[:place] + b"\0" + data[place + 1 :]))
    assert capfd.readouterr().err == ""


def test_one_long_text_in_many_cells_counts_each_time(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 100_000)
    for count, outcome in ((1, nullcontext()), (30, pytest.raises(InputError, match="decompressed size"))):
        frame = pl.DataFrame({"trait": ["a" * 10_000] * count + ["gout"] * 100})
        frame.write_excel(tmp_path / "a.xlsx")
        for path in (tmp_path / "a.xlsx", save(tmp_path, "a.parquet", parquet(frame))):
            with outcome:
                assert read_table(path).equals(frame)


CHARACTERS = st.characters(codec="utf-8", exclude_categories=["Cc"], exclude_characters="\ufeff")


@given(text=st.text(CHARACTERS), encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_misread(text, encoding):
    assert files.decode(f"a{text}".encode(encoding), "name") == f"a{text}"


@given(st.text(bytes(range(32, 256)).decode("cp1252", "ignore").replace("\x7f", "")))
def test_windows_1252_is_never_misread(text):
    assert files.decode(f"café {text}".encode("cp1252"), "name") == f"café {text}"


@given(
    rows=st.lists(st.lists(st.text('ab ,;|\t\n"\\#é', min_size=1), min_size=2, max_size=2), min_size=1),
    delimiter=st.sampled_from(",;|\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path_factory, rows, delimiter, quoting):
    rows = [(str(number), *row) for number, row in enumerate(rows)]
    content = delimited([HEADER, *rows], delimiter=delimiter, quoting=quoting)
    assert read_table(save(tmp_path_factory.mktemp("trip"), "a.csv", content)).rows() == rows


@pytest.mark.parametrize(
    ("name", "shape", "column"),
    [
        ("ukb_data_dictionary_showcase.csv.gz", (8272, 17), "Field"),
        ("phesant_outcome_info.tsv", (3414, 10), "Field"),
        ("finngen_r4_endpoints.tsv", (3947, 43), "LONGNAME"),
        ("nhanes_2013_2014_codebook.csv", (3907, 2), "label"),
        ("nhanes_tables.tsv", (1736, 9), "TableName"),
        ("redcap_bridge2ai_voice_dictionary.csv", (1903, 18), "Field Label"),
        ("redcap_longitudinal_dictionary.csv", (95, 18), "Field Label"),
        ("mrbase_available_outcomes.xlsx", (1090, 23), "trait"),
    ],
)
def test_real_dictionaries(data, name, shape, column):
    table = read_texts(data / "traits" / "inputs" / name)
    assert (table.frame.shape, table.column) == (shape, column)
