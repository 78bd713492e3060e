import base64
import re
import warnings
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import causalfair as cf

SCRIPT, IMAGE, DOLLARS = "<script>alert(1)</script>", '"><img src=x onerror=y>', "$10k-$20k 日本語\x07"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, tag, attribute):
        return [found.get(attribute) for name, found in self.tags if name == tag]


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 400
    group = rng.choice([IMAGE, DOLLARS], n)
    hours = rng.normal(size=n) + (group == IMAGE)
    columns = {SCRIPT: group, "<b>hours</b>": hours, "<i>pay</i>": hours + rng.normal(size=n)}
    return pd.DataFrame(columns).assign(
        hired=hours + rng.normal(size=n) > 0.5, name=[f"Zq{i}x" for i in range(n)]
    )


def model(rows):
    return 1 / (1 + np.exp(-rows["<b>hours</b>"] - rows["<i>pay</i>"]))


@pytest.fixture(scope="module")
def result(data):
    return cf.audit(model, data, SCRIPT, "hired", confounders=[], allowed="<i>pay</i>", plausible_graphs=1)


@pytest.fixture(scope="module")
def folder(result, data, tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("report"), data.drop(columns="name")
    sections = {
        "ranking": cf.rank_features(model, table, "hired", max_rows=100).to_dict(),
        "proxies": cf.scan_proxies(table, SCRIPT, target="hired"),
        "data_certificate": cf.certify_data(table, SCRIPT, target="hired"),
        "alternatives": cf.mitigate(table, SCRIPT, "hired", confounders=[], remedies=["unaware"]),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        cf.certify(result, tolerance=0.02).save(folder, **sections)
    return folder


@pytest.fixture(scope="module")
def page(folder):
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def test_the_verdict_comes_first_and_every_link_has_its_section(page):
    order = (
        "verdict policy effects features ranking proxies graph groups checks alternatives assumptions data "
        "record"
    )
    assert page.values("section", "id") == order.split()
    assert page.values("a", "href") == [f"#{name}" for name in order.split()[1:]]
    assert "Violated" in page.text and "does not show compliance with any law" in page.text
    assert f"{SCRIPT} → <b>hours</b> → <i>pay</i>" in page.text


def test_the_page_needs_no_network_or_script_and_markup_stays_text(page):
    assert not {tag for tag, _ in page.tags} & {"script", "link", "iframe", "b", "i"}
    assert not re.search(r"url\(|@import|https?:", page.text)
    assert all(text in page.text for text in (SCRIPT, IMAGE, DOLLARS))
    for source in page.values("img", "src"):
        picture = ElementTree.fromstring(base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")))
        assert not {node.tag.rpartition("}")[2] for node in picture.iter()} & {"script", "img", "b"}


def test_markup_stays_text_in_a_notebook(result, data):
    certificate = cf.certify(result, tolerance=0.02)
    for shown in (certificate, cf.verify(certificate, data=data.drop(columns=SCRIPT))):
        view = Page(shown._repr_html_())
        assert SCRIPT in view.text and not {tag for tag, _ in view.tags} & {"script", "img", "b", "i"}
    assert "\x07" not in str(certificate)


def test_no_file_holds_a_persons_row(folder, data):
    for name in ("certificate.json", "report.html"):
        text = re.sub(r"[\w+/]{200,}", "", (folder / name).read_text(encoding="utf-8"))
        assert not re.search(r"Zq\d+x", text)
        assert not any(f"{abs(value):.12f}"[:11] in text for value in data["<b>hours</b>"])


def test_an_audits_report_gives_a_finding_and_no_verdict(result, tmp_path):
    result.save(tmp_path)
    text = Page((tmp_path / "report.html").read_text(encoding="utf-8")).text
    assert f"a person's score is {abs(result.effect().tce.value):.3f}" in text and "not a verdict" in text
    with pytest.raises(cf.CausalFairError, match="scan_proxies"):
        result.save(tmp_path, proxies="yes")


def test_a_failed_check_marks_its_own_comparison_and_no_other():
    world = cf.datasets.make_world("linear", 600)
    result = cf.audit(world.score, world.data, "attribute", graph=world.graph)
    assert result.trusted
    failed = replace(result.checks[0], problems={"realism": "Not realistic."})
    for reference, marked in ((failed.reference, True), ("a third group", False)):
        checks = (*result.checks, replace(failed, reference=reference))
        labels = replace(result, checks=checks).plot().get_legend_handles_labels()[1]
        assert ("twin, not trusted" in labels) == marked
