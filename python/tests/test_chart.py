"""The chart of the suite's results."""

from xml.etree import ElementTree

from benchmarks.chart import draw


def test_bars_show_geometric_means_of_each_class():
    def case(kind, **times):
        return {"kind": kind, "gpu": "A & B", "microseconds": {"cublas": 8, **times}}

    failed = {"kind": "large", "error": "no result after 20 s"}
    timed = [case("large", tilegemm=8, triton=16), case("large", tilegemm=2), case("odd")]
    svg = draw([failed, *timed])
    labels = [text.text for text in ElementTree.fromstring(svg).findall("{*}text")]
    assert labels[0].endswith("A & B")
    assert labels[-3:] == ["large", "2.00", "0.50"]
