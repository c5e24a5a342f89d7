import pytest

from ai_sdk import ToolError
from ai_sdk.toolkits.knowledge.documents import read_document

ROWS = [(f"SKU-{n}", f"Valve number {n}", f"{n}.50") for n in range(300)]
PICTURE = "q {} 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "
SCAN = PICTURE.format("600 0 0 800")


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_document(tmp_path / name)

    return read


def text_of(contents):
    return "\n".join(passage.text for passage in contents.passages)


def at(x, y, text):
    return f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET "


def field(x, y, entries, width=100):
    return f"<</Type/Annot/Subtype/Widget/Rect[{x} {y - 4} {x + width} {y + 11}]{entries}>>"


def pdf(*pages, fields=()):
    """A PDF with these content streams, and with `fields` on its first page."""
    listed = " ".join(f"{100 + n} 0 R" for n in range(len(fields)))
    kids = " ".join(f"{10 + 2 * n} 0 R" for n in range(len(pages)))
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
    font += "/XObject<</X 4 0 R>>>>"
    form = PICTURE.format("1 0 0 1")
    objects = {
        1: f"<</Type/Catalog/Pages 2 0 R{f'/AcroForm<</Fields[{listed}]>>' * bool(fields)}>>",
        2: f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 600 800]>>",
        3: "<</Length 0>>stream\n\nendstream",
        4: f"<</Subtype/Form/BBox[0 0 1 1]/Length {len(form)}>>stream\n{form}\nendstream",
        **dict(enumerate(fields, 100)),
    }
    for n, stream in enumerate(pages):
        rest = f"/Contents {11 + 2 * n} 0 R{font}/Annots[{listed * (n == 0)}]"
        objects[10 + 2 * n] = f"<</Type/Page/Parent 2 0 R{rest}>>"
        objects[11 + 2 * n] = f"<</Length {len(stream)}>>stream\n{stream}\nendstream"
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in objects.items())
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode("latin-1")


@pytest.mark.parametrize(
    ("html", "meant"),
    [
        ("$49<sup>1</sup> for 10<sup>-3</sup> of 101<sub>2</sub>", "$49^1^ for 10^-3^ of 101~2~"),
        ('$30<span style="vertical-align: super">4</span>', "$30^4"),
        ('$19<span class="note sup">2</span> or $5<small>99</small>', "$19^2 or $5^99"),
        ("<style>.c3{vertical-align:super}</style>$7<span class=c3>1</span>", "$7^1"),
        ('In 20<span class="supplier">26</span>', "In 2026"),
        ("<s>$59</s> $49", "~~$59~~ $49"),
        ('<ol start="4"><li>Rinse</ol>', "4. Rinse"),
        ('Refunds: <img src="/tick.png" alt="included">', "Refunds: included"),
        (
            "<nav>Home</nav><details><summary>Why?</summary>Because.</details>",
            "**Why?**\n\nBecause.",
        ),
        ('<meta charset="ISO-8859-1">Caf\xe9 \u20ac5'.encode("cp1252"), "Café €5"),
    ],
)
def test_html_keeps_its_meaning(read, html, meant):
    assert text_of(read("page.html", html)) == meant


@pytest.mark.parametrize("around", ["{}", "<table><tr><td>Menu<td>{}</table>"])
def test_merged_cells_stand_in_each_place_that_they_cover(read, around):
    table = """<table><tr><th rowspan=2>Plan<th colspan=2>Price<tr><th>Month<th>Year
        <tr><td rowspan=2>Pro<td>10<td>100<tr><td>12<td>120<tr><td>Max<td colspan=2>Ask</table>"""
    assert (
        "| Plan | Price: Month | Price: Year |\n| --- | --- | --- |\n"
        "| Pro | 10 | 100 |\n| Pro | 12 | 120 |\n| Max | Ask | Ask |"
    ) in text_of(read("plans.html", around.format(table)))


def test_a_rowspan_of_zero_reaches_the_last_row(read):
    table = "<table><tr><th>Plan<th>Price<tr><td rowspan=0>Pro<td>10<tr><td>12</table>"
    assert text_of(read("plans.html", table)).endswith("| Pro | 10 |\n| Pro | 12 |")


def test_what_is_nested_too_deeply_is_reported(read):
    assert "depth" in read("deep.html", "<div>Text" * 3000).unread


def lines(pattern):
    return "".join(pattern.format(*row) for row in ROWS)


@pytest.mark.parametrize(
    ("name", "above", "header", "row"),
    [
        ("a.csv", "", "Code,Name,Price\n", "{},{},{}\n"),
        ("a.csv", "", ",Name,Price\n", '{},"{}\nin brass",{}\n'),
        ("a.csv", ";;\n", "Prices in euros, net;;\nCode;Name;Price\n", "{};{}, brass;{}\n"),
        ("a.csv", "", "Name;Price\n", "{}, {}, brass;{},50\n"),
        ("a.tsv", "", "Code\tTags\n", "{}\t{},{},brass\n"),
        ("a.tsv", "", "Note\tCode\tName\tPrice\n", "\t{}\t{}\t{}\n"),
        ("a.md", "# Valves\nText.\n\n", "Code | Name | Price\n:-- | --- | --:\n", "{} | {} | {}\n"),
    ],
)
def test_each_row_of_a_long_table_comes_whole_under_its_headings(read, name, above, header, row):
    text = above + header + lines(row)
    passages = read(name, text.replace("\n", "\r\n").encode("utf-8-sig")).passages
    for cells in ROWS:
        [found] = [passage for passage in passages if row.format(*cells) in passage.text + "\n"]
        assert found.text.count(header) == 1 and len(found.text) < 900
    assert f"-{text.count(chr(10))}" in found.place


def test_a_long_html_table_repeats_its_headings(read):
    rows = lines("<tr><td>{}<td>{}<td>{}")
    *_, last, after = read(
        "a.html", f"<table><tr><th>Code<th>Name<th>Price{rows}</table>Net."
    ).passages
    assert last.text.startswith("| Code | Name | Price |\n") and last.text.endswith("| 299.50 |")
    assert after.text == "Net."


@pytest.mark.parametrize("name", ["a.html", "a.md"])
def test_the_headings_under_a_title_are_repeated(read, name):
    top = "<table><tr><th colspan=3>Valves<tr><td>Code<td>Name<td>Price"
    last = read(name, f"{top}{lines('<tr><td>{}<td>{}<td>{}')}</table>").passages[-1].text
    assert last.startswith("| Valves: Code | Valves: Name | Valves: Price |\n")
    assert last.endswith("| 299.50 |")


def test_an_html_table_in_markdown_moves_no_line_and_code_stays_code(read):
    table = "<table>\n<tr><th>Price\n<tr><td>$49<sup>1</sup>\n</table>"
    passages = read("a.md", f"```\n{table}\n```\n{table}\n\nNet.").passages
    assert [(it.place, it.text) for it in passages] == [
        ("lines 1-6", f"```\n{table}\n```"),
        ("line 7", "| Price |\n| --- |\n| $49^1^ |"),
        ("line 12", "Net."),
    ]


@pytest.mark.parametrize("content", ["", "\n\n", "Code", '5" pipe,1\n' + "x," * 5000 + "end"])
def test_odd_csv_files_lose_nothing(read, content):
    assert text_of(read("odd.csv", content)).endswith(content.strip()[-20:])


def test_a_filled_form_has_each_value_beside_its_label(read):
    labels = (
        at(20, 700, "Name:") + at(200, 700, "Team:") + at(40, 670, "Cash") + at(140, 670, "Card")
    )
    labels += at(20, 630, "Town") + at(200, 630, "PIN") + at(20, 560, "Signed:")
    button = "/FT/Btn/T({0})/V/{1}/AS/{1}/AP<</N<</Yes 3 0 R>>>>"
    fields = [
        field(240, 700, "/FT/Ch/Ff 131072/T(b)/Opt[[(1)(Legal)][(2)(Sales)]]/V(2)"),
        field(70, 700, "/FT/Tx/T(a)/V(Ann M\xfcller)"),
        field(20, 670, button.format("c", "Off"), width=12),
        field(120, 670, button.format("d", "Yes"), width=12),
        field(20, 612, "/FT/Tx/T(e)/TU(Home town)/V(Ghent)"),
        field(200, 612, "/FT/Tx/Ff 8192/T(f)/V(4321)"),
        field(70, 560, "/Contents(A. M.)").replace("Widget", "FreeText"),
        field(450, 100, "/FT/Tx/T(total)/V(412.50)"),
    ]
    assert text_of(read("claim.pdf", pdf(labels, fields=fields))).splitlines() == [
        "Name: Ann Müller Team: Sales",
        "[ ] Cash [x] Card",
        "Town [Home town: Ghent] PIN",
        "Signed: A. M.",
        "total: 412.50",
    ]


def test_a_footnote_mark_in_a_pdf_does_not_join_a_price(read):
    page = "BT /F 12 Tf 20 700 Td (From 2026-03 it is $49) Tj /F 7 Tf 4 Ts (12) Tj ET"
    assert text_of(read("price.pdf", pdf(page))) == "From 2026-03 it is $49^12"


def test_scanned_pages_are_named_and_the_rest_is_read(read):
    logo = PICTURE.format("50 0 0 50") + at(20, 700, "Contract")
    contents = read("deed.pdf", pdf(logo, SCAN, "", SCAN + at(20, 20, "Scanned by us")))
    assert contents.unread.startswith("pages 2, 4: ") and "OCR" in contents.unread
    assert [passage.place for passage in contents.passages] == ["page 1", "page 4"]
    with pytest.raises(ToolError, match="OCR"):
        read("scan.pdf", pdf(SCAN))


@pytest.mark.parametrize(("size", "unread"), [("600 0 0 800", "page 2"), ("50 0 0 50", "")])
def test_a_picture_inside_a_form_counts_at_its_size_on_the_page(read, size, unread):
    page = f"q {size} 0 0 cm /X Do Q " + at(20, 20, "Page 2")
    assert read("deed.pdf", pdf(at(20, 700, "Deed"), page)).unread.partition(":")[0] == unread
