from dataclasses import replace

import numpy as np
import pytest
from formats_kit import SAMPLE, assert_shapes, copy_wings, write_foreign_csv
from qtpy.QtCore import Qt

from napari_aam import Scheme, read_landmarks, write_landmarks
from napari_aam.gui.exchange.exporting import ExportDialog
from napari_aam.gui.exchange.importing import ImportDialog


@pytest.fixture
def wings(tmp_path):
    return copy_wings(tmp_path / "wings")


@pytest.fixture
def settled(qtbot):
    def wait(dialog):
        qtbot.addWidget(dialog)
        qtbot.waitUntil(lambda: not dialog.status.busy, timeout=20_000)
        return dialog

    return wait


def choose(box, data):
    box.setCurrentIndex(box.findData(data))
    box.activated.emit(box.currentIndex())


def test_the_overlay_shows_what_would_be_imported_and_follows_a_flip(wings, tmp_path, settled, qtbot):
    write_landmarks(wings, tmp_path / "t.tps")
    dialog = settled(ImportDialog(None, tmp_path / "t.tps"))
    assert_shapes(dialog.labels, wings.shapes)
    choose(dialog.choices["y"], "down")
    assert not dialog.import_button.isEnabled()
    flipped = wings.shapes * [-1, 1] + [300, 0]
    assert_shapes(settled(dialog).labels, flipped)
    dialog.next.click()
    qtbot.waitUntil(
        lambda: (
            dialog.landmark_view.thumbnail is not None and np.allclose(dialog.landmark_view.shape, flipped[1])
        )
    )
    assert not dialog.landmark_view.grab().isNull()


def test_import_waits_for_the_images_and_for_an_answer(wings, tmp_path, settled):
    (tmp_path / "far").mkdir()
    path = write_foreign_csv(tmp_path / "far" / "t.csv", wings.images[:1], wings.shapes[:1, :, ::-1])
    dialog = settled(ImportDialog(None, path))
    assert "Find images" in dialog.status.text
    dialog.use_images(tmp_path / "wings")
    assert settled(dialog).choices["y"].currentIndex() == -1
    assert not dialog.import_button.isEnabled()
    choose(dialog.choices["y"], "down")
    assert_shapes(settled(dialog).labels, wings.shapes[:1])


def test_lengths_are_divided_by_a_typed_pixel_size(wings, tmp_path, settled, qtbot):
    path = write_foreign_csv(tmp_path / "t.csv", wings.images, wings.shapes[..., ::-1] / 4)
    dialog = settled(ImportDialog(None, path, tmp_path / "wings"))
    choose(dialog.choices["units"], "physical")
    assert "length of one pixel" in settled(dialog).status.text
    qtbot.keyClicks(dialog.scale, "0,25")
    assert_shapes(settled(dialog).labels, wings.shapes)


def test_picking_one_file_of_many_takes_them_all(settled):
    dialog = settled(ImportDialog(None, SAMPLE / "wing_02.pts", with_siblings=True))
    assert len(dialog.labels) == 30
    dialog.siblings.click()
    assert len(settled(dialog).labels) == 1


def test_a_bad_file_is_explained(tmp_path, settled):
    (tmp_path / "t.tps").write_text("LM3=1\n1 2 3\n")
    dialog = settled(ImportDialog(None, tmp_path / "t.tps"))
    assert "3-D" in dialog.status.text
    assert not dialog.import_button.isEnabled()


def test_columns_that_make_no_pairs_are_explained_without_the_commands_options(tmp_path, settled):
    (tmp_path / "t.csv").write_text("image,x1,y1,x2,y2\na.png,1,2,3,4\nb.png,2,3,4,5\n")
    dialog = settled(ImportDialog(None, tmp_path / "t.csv"))
    dialog.columns.chosen[2] = "info"
    dialog.columns.changed.emit()
    assert settled(dialog).status.text == "t.csv: 3 columns of numbers do not make pairs of x and y."


def test_the_dialog_opens_on_a_misplaced_record(wings, tmp_path, settled):
    wings.shapes[3, :, 0] = 300 - wings.shapes[3, :, 0]
    write_landmarks(wings, tmp_path / "t.csv")
    dialog = settled(ImportDialog(None, tmp_path / "t.csv"))
    assert dialog.labels is None
    assert dialog.caption.text().endswith(wings.images[3].name)


def test_export_tells_losses_and_replacements_beforehand(wings, tmp_path, settled):
    named = replace(wings, scheme=Scheme(tuple("abcdefghijklmno")))
    for button in ("Export", "Replace"):
        dialog = ExportDialog(None, named, tmp_path)
        choose(dialog.format, "tps")
        dialog.path.setText("mine")
        assert "names" in settled(dialog).status.text
        assert dialog.export_button.text() == button
        dialog.export_button.click()
        assert settled(dialog).result() == ExportDialog.DialogCode.Accepted
        assert_shapes(read_landmarks(tmp_path / "mine.tps"), wings.shapes)


def test_enter_imports_and_exports_but_never_replaces(wings, tmp_path, settled, qtbot):
    def accepted_by_enter(dialog):
        dialog.show()
        qtbot.keyClick(settled(dialog), Qt.Key.Key_Return)
        return settled(dialog).result() == dialog.DialogCode.Accepted

    assert accepted_by_enter(ExportDialog(None, wings, tmp_path))
    assert not accepted_by_enter(ExportDialog(None, wings, tmp_path))
    assert accepted_by_enter(ImportDialog(None, tmp_path / "landmarks.csv"))


def test_the_name_and_the_format_never_disagree(wings, tmp_path, settled):
    dialog = ExportDialog(None, wings, tmp_path)
    dialog.path.setText("my shells.TPS")
    assert "No scale is set" in settled(dialog).warning.text()
    dialog.export_button.click()
    settled(dialog)
    assert (tmp_path / "my shells.TPS").read_text().startswith("LM=")
    choose(dialog.format, "long")
    assert (settled(dialog).format.currentData(), dialog.path.text()) == (
        "long",
        str(tmp_path / "my shells.csv"),
    )


def test_export_starts_from_the_last_format_and_says_what_was_left_out(wings, tmp_path, settled):
    write_landmarks(wings, tmp_path / "landmarks.tps")
    dialog = settled(ExportDialog(None, replace(wings, notes=("Left out: one.",)), tmp_path))
    assert dialog.format.currentData() == "tps"
    assert "Left out: one." in dialog.warning.text()


def test_reflection_is_offered_only_where_it_matters(wings, tmp_path, settled):
    wings.shapes[0, :, 1] = 399 - wings.shapes[0, :, 1]
    dialog = settled(ExportDialog(None, wings, tmp_path))
    assert dialog.reflect.isHidden()
    choose(dialog.format, "tps")
    assert "were reflected" in settled(dialog).status.text
    assert not dialog.reflect.isHidden()
    dialog.reflect.click()
    assert "not reflected" in settled(dialog).status.text


def test_a_doubtful_column_is_shown_and_can_be_changed(wings, tmp_path, settled):
    xy = wings.shapes[..., ::-1]
    boxed = np.concatenate([xy, xy.min(axis=1)[:, None] - 5, xy.max(axis=1)[:, None] + 5], axis=1)
    path = write_foreign_csv(tmp_path / "wings" / "t.csv", wings.images, boxed, header=False)
    dialog = settled(ImportDialog(None, path))
    assert "a box" in dialog.status.text
    assert not dialog.import_button.isEnabled()
    dialog.confirmation.click()
    assert_shapes(dialog.labels, wings.shapes)
    for column in range(31, 35):
        dialog.columns.tree.topLevelItem(column).setSelected(True)
    choose(dialog.columns.role, "ignore")
    assert_shapes(settled(dialog).labels, wings.shapes)
    assert dialog.columns.tree.topLevelItem(31).text(2) == "nothing"
    assert dialog.notes.toPlainText().count("Took ") == 1 and "--" not in dialog.notes.toPlainText()


def test_misplaced_points_wait_for_another_reading(wings, tmp_path, settled):
    write_landmarks(replace(wings, shapes=wings.shapes * [-1, 1] + [300, 0]), tmp_path / "t.tps")
    dialog = settled(ImportDialog(None, tmp_path / "t.tps"))
    assert "y counts down" in dialog.status.text
    assert not dialog.import_button.isEnabled()
    choose(dialog.choices["y"], "down")
    assert_shapes(settled(dialog).labels, wings.shapes)
