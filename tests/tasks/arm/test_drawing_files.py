"""SVG files as drawing programs save them."""

import numpy as np
import pytest

import ctrnn_synergies as cs
from ctrnn_synergies.tasks.arm.writing import polylines
from ctrnn_synergies.tasks.arm.writing.drawing_files import read_drawing

XMLNS = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
# Each file shows a line along the bottom of a square, and a half circle that bulges down from the
# square's top corners.
ANGLES = np.linspace(0, np.pi, 200)
WANTED = [np.array([(0, 0), (3.0, 0)]), np.c_[1.5 - 1.5 * np.cos(ANGLES), 3 - 1.5 * np.sin(ANGLES)]]
SHAPES = '<path d="M0 100H100"/><path d="M0 0A50 50 0 0 0 100 0"/>'
FILES = {
    "plain": f"<svg {XMLNS}>{SHAPES}</svg>",
    "inkscape": f"""<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<!-- Created with Inkscape -->
<svg width="210mm" height="297mm" viewBox="0 0 210 297" {XMLNS}
   xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape"
   xmlns:sodipodi="http://sodipodi.sourceforge.net/DTD/sodipodi-0.dtd">
  <sodipodi:namedview inkscape:document-units="mm"><inkscape:grid/></sodipodi:namedview>
  <defs><marker id="arrow"><path d="M0 0L900 900"/></marker></defs>
  <g inkscape:groupmode="layer" style="display:none"><text>notes</text><circle r="500"/></g>
  <g inkscape:groupmode="layer" transform="translate(20,30)" style="fill:none;stroke:#000">
    <g transform="rotate(90)"><path d="m 100,0 v -100" style="marker-end:url(#arrow)"/></g>
    <path transform="scale(2,-1)" d="m 0,0 a 25,50 0 0 1 50,0"/>
  </g></svg>""",
    "illustrator": """<?xml version="1.0" encoding="iso-8859-1"?>
<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "http://www.w3.org/Graphics/SVG/1.1/DTD/svg11.dtd" [
  <!ENTITY ns_svg "http://www.w3.org/2000/svg">
  <!ENTITY ns_ai "http://ns.adobe.com/AdobeIllustrator/10.0/">]>
<svg version="1.1" xmlns="&ns_svg;" xmlns:i="&ns_ai;" x="0px" y="0px" viewBox="0 0 100 100"
  style="enable-background:new 0 0 100 100;" xml:space="preserve">
<style type="text/css">
  .st0{fill:none;stroke:#000000;stroke-miterlimit:10;}
  .st1{display:none;}
  .st2{fill:none;}
</style>
<switch><foreignObject requiredExtensions="&ns_ai;" width="1" height="1"><i:pgfRef/></foreignObject>
<g i:extraneous="self"><rect class="st2" x="-50" width="400" height="400"/>
<g class="st1"><rect width="300" height="20"/></g>
<line class="st0" x1="0" y1="100" x2="100" y2="100"/>
<path class="st0" d="M0,0c0,27.6,22.4,50,50,50s50-22.4,50-50"/></g></switch></svg>""",
    "units": f"""<svg {XMLNS} width="4in" height="4in"><g stroke="red">
<line x1="0" y1="25.4mm" x2="72pt" y2="1in"/><path d="M0 0A48 48 0 0 0 96 0"/></g></svg>""",
    "symbols, masks and hidden things": f"""<svg {XMLNS} viewBox="0 0 200 200">
<symbol id="used">{SHAPES}</symbol><symbol id="spare"><circle r="300"/></symbol>
<mask id="m"><rect width="700" height="9"/></mask><marker><rect width="9" height="700"/></marker>
<clipPath id="c"><rect width="800" height="800"/></clipPath><text> </text>
<flowRoot><flowRegion><rect width="600" height="5"/></flowRegion><flowPara/></flowRoot>
<circle r="400" visibility="hidden"/><use xlink:href="#used" x="7" y="9"/></svg>""",
}


@pytest.mark.parametrize("name", FILES)
def test_every_program_gives_the_same_drawing(name, tmp_path):
    (tmp_path / "a.SVG").write_text(FILES[name], newline="\r\n")
    lines = read_drawing(tmp_path / "a.SVG")
    corner = np.vstack(lines).min(axis=0)
    assert len(lines) == 2
    assert polylines.mean_distance([x - corner for x in lines], WANTED, 1e-3) < 1e-3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_marks_and_closed_shapes(encoding, tmp_path):
    shapes = '<rect width="30" height="10"/><path d="M0 0l9 0 0 9zm20 0l5 5"/><circle r="0"/>'
    (tmp_path / "a.svg").write_text(f"<svg {XMLNS}>{shapes}</svg>", encoding)
    lengths = [polylines.total_length([x]) for x in read_drawing(tmp_path / "a.svg")]
    np.testing.assert_allclose(lengths, [8, 1.8 + 0.9 * 2**0.5, 0.5 * 2**0.5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not valid SVG"),
        (f"<svg {XMLNS}><path d='M0 0 L", "not valid SVG"),
        (f"<svg {XMLNS}><path d='M0 0 L 5'/></svg>", "not valid SVG: a path is malformed"),
        (f"<svg {XMLNS}/>", "no visible lines"),
        ("<html><p/></html>", "no visible lines"),
        (f"<svg {XMLNS}>{SHAPES}<text><tspan>Hi</tspan></text></svg>", "convert it to paths"),
        (f"<svg {XMLNS}>{SHAPES}<image href='a.png' width='9' height='9'/></svg>", "bitmap"),
        (f"<svg {XMLNS}><g id='a'><use href='#a'/></g></svg>", "not valid SVG"),
        (f"<svg {XMLNS}><path d='M0 0{' q1 1 2 0' * 30_000}'/></svg>", "limit"),
    ],
    ids=lambda x: x[-30:],
)
def test_a_bad_file_is_named(content, message, tmp_path):
    (tmp_path / "a.svg").write_text(content)
    with pytest.raises(cs.InputError, match=message):
        cs.write(tmp_path / "a.svg")


def test_the_drawing_is_never_written_over(tmp_path):
    (tmp_path / "a.svg").write_text(FILES["plain"])
    with pytest.raises(cs.InputError, match="would replace the drawing"):
        cs.write(tmp_path / "a.svg", tmp_path / "a.svg")
