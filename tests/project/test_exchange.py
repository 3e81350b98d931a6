import shutil

import numpy as np
import pytest
from labelling_kit import TRIANGLE, MeanModel

from napari_aam import read_landmarks, write_landmarks
from napari_aam.core.labels import Labels
from napari_aam.core.scheme import Scheme
from napari_aam.project.exchange import import_labels, to_labels, training_labels
from napari_aam.project.proposals import ProposalWriter
from napari_aam.project.records import Key, Origin, Point, Record, Status
from napari_aam.project.store import Project


def labels_of(folder, names, **columns):
    shapes = np.array([TRIANGLE + row for row in range(len(names))])
    return Labels([folder / name for name in names], shapes, Scheme(("a", "b", "c")), columns)


def test_an_import_spares_confirmed_work_unless_told_and_can_be_undone(project, folder):
    mine = Record({0: Point(1, 1)}, Status.CONFIRMED)
    project.commit("edit", {Key("1.png"): mine})
    labels = labels_of(folder, ["1.png", "2.png", "2.png", "nowhere.png"])
    notes = import_labels(project, labels)
    assert notes == ["Imported 2 of 4.", "Kept as they were: 1.png.", "Not in the folder: nowhere.png."]
    assert project.record(Key("1.png")) == mine
    assert project.record(Key("2.png", 0, 1)).points[0] == Point(12, 12, Origin.IMPORT)
    import_labels(project, labels, overwrite=True)
    assert project.record(Key("1.png")).points[0].row == 10
    project.undo()
    assert project.record(Key("1.png")) == mine


def test_proposals_stay_proposals_through_export_and_import(project, folder, tmp_path):
    columns = {"status": [None, "proposed", "accepted"], "id": ["x", None, None], "scale": [0.5, None, None]}
    labels = labels_of(folder, ["1.png", "2.png", "3.png"], model_points=["b", None, None], **columns)
    labels.shapes[0, 2] = np.nan
    import_labels(project, labels)
    assert [image.name for image in training_labels(project).images] == ["1.png"]
    assert len(to_labels(project)) == 2
    out = to_labels(project, set(Status))
    assert out.columns["model_points"] == ["b", "all", "all"]
    assert out.columns["unchecked_points"] == [None, "all", "all"]

    copy = shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns("*.sqlite"))
    with Project(copy) as other:
        import_labels(other, Labels([copy / i.name for i in out.images], out.shapes, out.scheme, out.columns))
        again = to_labels(other, set(Status))
    np.testing.assert_array_equal(again.shapes, labels.shapes)
    assert again.columns == out.columns


def test_labels_for_another_folder_are_refused(project, tmp_path):
    with pytest.raises(ValueError, match="None of these labels"):
        import_labels(project, labels_of(tmp_path, ["1.png"]))


@pytest.mark.parametrize(("bend", "mirrored"), [(20, True), (1, False), (0, False)])
def test_the_minority_is_exported_as_mirrored_unless_it_is_nearly_straight(project, folder, bend, mirrored):
    labels = labels_of(folder, ["1.png", "2.png", "3.png"])
    labels.shapes[:] = [[(24, 5), (24 + side * bend, 25), (24, 55)] for side in (-1, 1, 1)]
    import_labels(project, labels)
    assert to_labels(project).column("mirrored") == [mirrored, False, False]


def test_proposed_points_of_a_confirmed_object_are_not_dropped_silently(project, folder):
    import_labels(project, labels_of(folder, ["1.png", "2.png"], unchecked_points=["b", None]))
    assert to_labels(project).notes == ("Points that are only proposed are left out of 1: 1.png.",)
    assert not to_labels(project, set(Status)).notes


def test_an_import_names_the_columns_that_it_drops(project, folder):
    labels = labels_of(folder, ["1.png"], group=["a"], vineyard=["north"])
    assert import_labels(project, labels)[1:] == ["Columns that a project does not keep: vineyard."]
    assert import_labels(project, to_labels(project), overwrite=True) == ["Imported 1 of 1."]


def test_an_added_object_has_the_scale_and_group_of_its_image(project, folder):
    project.commit(
        "scale", {Key(name): Record(scale=0.5, unit="mm", group="north") for name in ("1.png", "2.png")}
    )
    import_labels(project, labels_of(folder, ["1.png"] * 2))
    model = MeanModel(project.landmarks.scheme, TRIANGLE[None], [], several=True)
    fit = model.fit(np.zeros((2, 2)))
    ProposalWriter(project).write_objects(model, {Key("2.png"): [fit, fit]}, tracked=True)
    labels = to_labels(project, set(Status))
    assert labels.column("object") == [1, 2, 1, 2]
    assert {*zip(*map(labels.column, ("scale", "unit", "group")), strict=True)} == {(0.5, "mm", "north")}


@pytest.mark.parametrize(("scale", "unit"), [(0.5, "mm"), (0.05, None)])
def test_an_imported_scale_does_not_take_the_unit_of_another(project, folder, scale, unit):
    project.commit("scale", {Key("1.png"): Record(scale=0.5, unit="mm")})
    import_labels(project, labels_of(folder, ["1.png"], scale=[scale]))
    assert (project.record(Key("1.png")).scale, project.record(Key("1.png")).unit) == (scale, unit)


@pytest.mark.parametrize("status", Status)
def test_every_status_comes_back_from_a_file(project, folder, status):
    write_landmarks(labels_of(folder, ["1.png"], status=[status.value]), folder / "labels.csv")
    import_labels(project, read_landmarks(folder / "labels.csv"))
    assert project.record(Key("1.png")).status is status


def test_imported_objects_keep_their_numbers(project, folder, tmp_path):
    labels = labels_of(folder, ["1.png", "1.png", "2.png"], object=[3, 1, 2])
    write_landmarks(labels, folder / "labels.csv")
    import_labels(project, read_landmarks(folder / "labels.csv"))
    stored = to_labels(project)
    assert stored.column("object") == [1, 3, 2]
    np.testing.assert_allclose(stored.shapes, labels.shapes[[1, 0, 2]])


def test_an_object_is_known_by_its_place_before_its_number(project, folder):
    import_labels(project, labels_of(folder, ["1.png"]))
    labels = labels_of(folder, ["1.png"] * 3, object=[2, 1, 4])
    labels.shapes[1:] += [[[100]], [[200]]]
    assert import_labels(project, labels) == ["Imported 2 of 3.", "Kept as they were: 1.png."]
    assert to_labels(project).column("object") == [1, 2, 4]


@pytest.mark.parametrize("stated", [[2, 2], [0, 5], [1, None], ["b", "a"], [1, 10**30]])
def test_a_column_that_does_not_number_the_objects_leaves_them_in_order(project, folder, stated):
    import_labels(project, labels_of(folder, ["1.png"] * 2, object=stated))
    assert to_labels(project).column("object") == [1, 2]
