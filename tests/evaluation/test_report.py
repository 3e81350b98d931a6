import csv
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

import napari_aam as aam

AWKWARD = ("<b>tip</b> & co", "=1+1", r"$\alpha_$", "_x", "5", "6", "7", "8")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def report(labels, oracles):
    labels = replace(labels, scheme=aam.Scheme(AWKWARD))
    again = labels.select([7, 2])
    repeats = {
        "<i>A": replace(again, shapes=again.shapes + np.array([0, 3])),
        "B": replace(again, shapes=again.shapes + np.array([4, 0])),
    }
    labels.shapes[5, [0, 1]] = labels.shapes[5, [1, 0]]
    evaluation = aam.evaluate(labels, folds=3, fitters="all")
    return aam.Report(evaluation, "pixels", 1.5, aam.learning_curve(evaluation), repeats)


def test_the_tables_hold_the_figures_and_keep_names_as_text(report, tmp_path):
    files = report.save_tables(tmp_path / "tables")
    tables = {file.stem[11:]: list(csv.DictReader(file.read_text().splitlines())) for file in files}
    assert list(tables) == ["fitters", "landmarks", "images", "suspects", "learning", "repeatability"]
    best, poic = tables["fitters"]
    assert (best["Unit"], float(best["Median"]), float(poic["Failed, %"])) == (
        "pixels",
        pytest.approx(1),
        100,
    )
    assert float(best["Area"]) == pytest.approx(11 / 12 * (1 - 1 / 1.5))
    assert tables["landmarks"][1]["Landmark"] == "'=1+1"
    assert (tables["images"][0]["Image"], tables["suspects"][0]["Looks"]) == ("5.png", "swapped")


def test_people_are_compared_with_one_another_and_with_the_model_on_the_same_images(report):
    distances = aam.repeatability(report.evaluation, report.repeats, "pixels")
    assert {name: np.nanmean(values).round(6) for name, values in distances.items()} == {
        "<i>A vs labels": 3,
        "B vs labels": 4,
        "<i>A vs B": 5,
        "Fits vs labels": 1,
    }
    assert np.flatnonzero(np.isfinite(distances["Fits vs labels"][:, 0])).tolist() == [2, 7]
    elsewhere = replace(report, repeats={"C": replace(report.repeats["B"], images=["x.png", "y.png"])})
    assert "repeatability" not in elsewhere.sections
    assert elsewhere.notes == ["The repeat by C has none of the tested images."]


def test_the_page_needs_no_other_file_and_keeps_names_as_text(report, tmp_path):
    report.evaluation.labels.images[5].unlink()
    report.save(tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert [sum(link.startswith(f"data:image/{kind}") for link in page.links) for kind in ("svg", "jp")] == [
        4,
        7,
    ]
    assert not page.tags & {"b", "i", "script", "link"}
    assert {AWKWARD[0], "<i>A vs B", "3-fold cross-validation"} <= set(page.texts)
    with pytest.raises(ValueError, match=r"must end in \.html"):
        report.save(tmp_path / "landmarks.tps")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_every_plot_and_picture(report, tmp_path):
    report.save(tmp_path / "report.html")
    # The report allows no script of its own, so a page around it does the looking.
    (tmp_path / "look.html").write_text("""<iframe src="report.html" width="700"></iframe><script>
        onload = () => {
            const page = frames[0].document, root = page.documentElement;
            const plots = [...page.images].filter(image => image.naturalWidth > 300).length;
            const pictures = [...page.querySelectorAll("image")]
                .filter(image => image.getBoundingClientRect().width > 99);
            document.title = `${plots} ${pictures.length} ${root.scrollWidth <= root.clientWidth}`;
        }</script>""")
    flags = ["headless", "disable-gpu", "no-first-run", "disable-background-networking", "disable-sync"]
    flags += ["disable-component-update", "disable-quic", "host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["allow-file-access-from-files", f"user-data-dir={tmp_path / 'profile'}", "dump-dom"]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = ["chromium", *(f"--{flag}" for flag in flags), (tmp_path / "look.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert re.search("<title>(.*)</title>", shown)[1] == "4 9 true"
