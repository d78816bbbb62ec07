"""A PDF and a docx, packed from their parts. Damage to a part then gets past the offsets and the checksums."""

import io
import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from random import Random

from .mutation import DEPTHS, NUMBERS, mutate
from .support import SAMPLES

NUMBER = re.compile(rb"\d+")
REFERENCE = re.compile(rb"\d+ 0 R")
ELEMENT = re.compile(rb"<([\w:]+)[^<>]*(?<!/)>")


@dataclass(frozen=True)
class PdfObject:
    entries: bytes
    stream: bytes | None = None


# They are numbered from 1.
PDF = [
    PdfObject(b"/Type /Catalog /Pages 2 0 R"),
    PdfObject(b"/Type /Pages /Kids [3 0 R] /Count 1 /MediaBox [0 0 612 792] /Resources 4 0 R"),
    PdfObject(b"/Type /Page /Parent 2 0 R /Contents [5 0 R]"),
    PdfObject(b"/Font << /F1 6 0 R /F2 7 0 R >> /XObject << /X1 11 0 R >> /ExtGState << /G1 << /Type /ExtGState >> >>"),
    PdfObject(
        b"",
        b"q /G1 gs 1 0 0 1 0 0 cm /DeviceRGB cs 0 0 0 sc 10 10 50 50 re f\n"
        b"BT /F1 12 Tf 14 TL 72 720 Td (A fee is refunded) Tj T* [(at the) -300 (caf\\310)] TJ ET\n"
        b"BT /F2 12 Tf 1 0 0 1 72 600 Tm 1 Tc <00010002> Tj ET Q\n/X1 Do",
    ),
    PdfObject(
        b"/Type /Font /Subtype /Type1 /BaseFont /Helvetica /FirstChar 32 /LastChar 34 /Widths [278 278 355]\n"
        b"/Encoding << /BaseEncoding /WinAnsiEncoding /Differences [200 /eacute] >>"
    ),
    PdfObject(
        b"/Type /Font /Subtype /Type0 /BaseFont /Pets /Encoding /Identity-H /DescendantFonts [8 0 R] /ToUnicode 10 0 R"
    ),
    PdfObject(b"/Type /Font /Subtype /CIDFontType2 /BaseFont /Pets /FontDescriptor 9 0 R /DW 1000 /W [1 [500 600]]"),
    PdfObject(b"/Type /FontDescriptor /FontName /Pets /Flags 4"),
    PdfObject(
        b"",
        b"/CIDInit /ProcSet findresource begin 12 dict begin begincmap\n"
        b"1 begincodespacerange <0000> <FFFF> endcodespacerange\n"
        b"1 beginbfchar <0001> <65E5> endbfchar\n1 beginbfrange <0002> <0003> <672C> endbfrange\nendcmap end end",
    ),
    PdfObject(b"/Type /XObject /Subtype /Form /BBox [0 0 99 99] /Resources 4 0 R", b"BT /F1 9 Tf (Page 1) Tj ET"),
]
WORD_BODY = (SAMPLES / "documents/word/document.xml").read_bytes()


def pdf(objects: list[PdfObject]) -> bytes:
    content, table = b"%PDF-1.7\n", b"0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(content)
        body = b"<< %s >>" % each.entries
        if each.stream is not None:
            data = zlib.compress(each.stream)
            body = b"<< %s /Filter /FlateDecode /Length %d >>\nstream\n%s\nendstream" % (each.entries, len(data), data)
        content += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (size, len(content))
    return content + b"xref\n0 %d\n" % size + table + trailer


def docx(body: bytes) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, part in {"[Content_Types].xml": b"<Types/>", "word/document.xml": body}.items():
            # With no date of today's, so that an input can be made again.
            archive.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def swap(rng: Random, content: bytes, pattern: re.Pattern[bytes], other: bytes) -> bytes:
    if not (matches := list(pattern.finditer(content))):
        return mutate(rng, content, "")
    match = rng.choice(matches)
    return content[: match.start()] + other + content[match.end() :]


def damage_text(rng: Random, content: bytes) -> bytes:
    if rng.random() < 0.25:
        return swap(rng, content, NUMBER, str(rng.choice(NUMBERS)).encode())
    return mutate(rng, content, "")


def damage_markup(rng: Random, content: bytes) -> bytes:
    """Sometimes one of its own elements, many times inside itself."""
    if rng.random() < 0.8:
        return damage_text(rng, content)
    element, depth = rng.choice(list(ELEMENT.finditer(content))), rng.choice(DEPTHS)
    nest = element[0] * depth + b"deep" + b"</%s>" % element[1] * depth
    return content[: element.end()] + nest + content[element.end() :]


def damage_packed(rng: Random, content: bytes) -> bytes:
    """Mostly in place, as a shift would only put every offset out."""
    if rng.random() < 0.3:
        return mutate(rng, content, "")
    at, length = rng.randrange(len(content)), rng.choice([1, 2, 4, 8])
    return content[:at] + rng.choice([b"\0" * length, b"\xff" * length, rng.randbytes(length)]) + content[at + length :]


def damage_docx(rng: Random, content: bytes) -> bytes:
    return damage_packed(rng, content) if rng.random() < 0.4 else docx(damage_markup(rng, WORD_BODY))


def damage_pdf(rng: Random, content: bytes) -> bytes:
    if rng.random() < 0.2:
        return damage_packed(rng, content)
    objects, at = list(PDF), rng.randrange(len(PDF))
    chosen = objects[at]
    if chosen.stream is not None and rng.random() < 0.8:
        # A form that is drawn from a form may be itself.
        drawn = rng.random() < 0.15
        objects[at] = replace(chosen, stream=chosen.stream + b" /X1 Do" if drawn else damage_text(rng, chosen.stream))
    elif rng.random() < 0.4:
        other = b"%d 0 R" % rng.choice([at + 1, rng.randint(0, len(PDF) + 1)])
        objects[at] = replace(chosen, entries=swap(rng, chosen.entries, REFERENCE, other))
    else:
        objects[at] = replace(chosen, entries=damage_text(rng, chosen.entries))
    return pdf(objects)
