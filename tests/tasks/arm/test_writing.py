import json
import string
import xml.etree.ElementTree as ET

import mujoco
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial import KDTree

import ctrnn_synergies as cs
from ctrnn_synergies.tasks.arm import workspace
from ctrnn_synergies.tasks.arm.line import LENGTH_PER_STEP
from ctrnn_synergies.tasks.arm.writing import font, motor_plan, page, polylines
from ctrnn_synergies.tasks.arm.writing.drawing_files import read_drawing

pytestmark = pytest.mark.usefixtures("quick_compiles")

TEXT = "Hi <g>&$8$"


@pytest.fixture(scope="module")
def writing():
    return cs.write(TEXT)


def test_the_ink_follows_the_glyphs(writing):
    assert "".join(writing.errors.index) == TEXT.replace(" ", "")
    assert len(list(writing.ink())) >= sum(len(font.glyph(x).strokes) for x in TEXT)
    assert writing.errors.max() <= 0.012


@pytest.mark.parametrize(
    ("options", "mean"),
    [({}, 0.006), ({"font": "script"}, 0.006), ({"writer": "pretrained:writer-monolith"}, 0.003)],
)
def test_the_shipped_writers_are_steady_across_the_whole_page(options, mean):
    writing = cs.write("Wax jugs 48 Bk", **options)
    assert writing.errors.mean() <= mean
    assert writing.errors.max() <= 2 * mean
    assert abs(writing.excess_ink) <= 0.02
    starts = KDTree([line[0] for mark in writing.marks for line in mark.strokes])
    hooks = starts.query([line[0] for _, line in writing.ink()])[0] / writing.size
    assert hooks.max() <= 2 * mean


def test_script_letters_that_meet_are_written_without_a_lift():
    def lifts(font):
        plan = motor_plan.make_plan(page.from_text("fhl", 0.5, 26, font), speed=0.6)
        return np.sum(plan.carrying[1:] & ~plan.carrying[:-1])

    assert (lifts("script"), lifts("print")) == (0, 4)


SQUARE = [[(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)], [(0.5, 0.2), (0.5, 0.8)]]


def test_feedback_helps():
    watched, blind = (cs.write(SQUARE, feedback=x).errors.item() for x in (True, False))
    assert watched < 0.006 < 0.03 < blind < 0.3


def test_the_networks_first_twitch_leaves_no_mark():
    [(_, ink)] = cs.write([[(0, 0), (0, 1)]]).ink()
    assert np.ptp(ink[:, 0]) / 0.5 < 0.01


@pytest.mark.parametrize(
    "options",
    [
        {"synergies": [f"pretrained:stroke-{x}" for x in ("up", "down", "left", "right")]},
        {"settings": {"body.drive": "ideal"}},
        {"settings": {"body.damping": 12}},
    ],
)
def test_other_synergies_and_arms_can_be_steered(options):
    assert cs.write(SQUARE, **options).errors.item() < 0.02


def test_the_csvs_commands_replay_to_its_states_in_plain_mujoco(writing, tmp_path):
    table = pd.read_csv(writing.save(tmp_path / "path.csv"))
    assert " ".join(table) == "t x y pen_down shoulder elbow m1 m2 m3"
    data = mujoco.MjData(model := cs.Arm().model)
    data.qpos[:2] = table.loc[0, ["shoulder", "elbow"]]
    pen = []
    for data.ctrl in table[["m1", "m2", "m3"]].to_numpy():
        mujoco.mj_step(model, data)
        pen.append(data.body("pen").xpos[:2].copy())  # as it was before the step
    np.testing.assert_allclose(pen, table[["x", "y"]], atol=1e-5)


def test_pictures_and_their_text(writing, tmp_path):
    root = ET.parse(writing.save(tmp_path / "é.SVG")).getroot()
    assert root.find("{*}title").text == TEXT
    picture = Image.open(writing.save(tmp_path / "page.png"))
    assert (picture.info["Title"], picture.width > 3 * picture.height) == (TEXT, True)
    assert Image.open(writing.save(tmp_path / "film.gif")).n_frames > 100


def test_every_printable_character_is_planned_within_reach():
    for size in (0.2, 0.5, 1.1):
        marks = page.from_text(string.printable[:95] * 2, size, columns=24)
        assert len(marks) == 2 * 94
        plan = motor_plan.make_plan(marks, speed=0.6)
        assert workspace.clearance(plan.point) > 0
        moves = np.diff(np.array([mark.paper for mark in marks])[plan.mark], axis=0).any(axis=1)
        assert moves.any()
        assert plan.carrying[1:][moves].all()  # the paper moves only under a lifted pen
        speeds = np.linalg.norm(np.diff(plan.point, axis=0), axis=1) / LENGTH_PER_STEP
        assert speeds[~plan.carrying[1:]].max() == pytest.approx(0.6)
        assert speeds.max() < 1  # the point never jumps


def test_lines_wrap_at_spaces_and_at_any_line_end():
    def rows(text):
        marks = page.from_text(text, 0.5, columns=3)
        return [round(np.vstack(mark.strokes)[:, 1].min() / -0.85) for mark in marks]

    assert rows("HH HH") == rows("HH\r\nHH") == rows("HH\rHH") == [0, 0, 1, 1]
    assert rows("HHHHH") == [0, 0, 1, 1, 2]


def test_a_word_processors_punctuation_is_written_as_it_was_typed():
    def plan(text):
        return motor_plan.make_plan(page.from_text(text, 0.5, columns=20), speed=0.6).point

    typeset = "\u201cIt\u2019s\u00a01\u20132\u2026\u201d"
    np.testing.assert_array_equal(plan(typeset), plan('"It\'s 1-2..."'))


def test_distance_is_taken_both_ways():
    line = np.array([(0, 0), (1.0, 0)])
    assert polylines.mean_distance([line + np.array([0, 0.1])], [line], 1e-3) == pytest.approx(0.1)
    assert polylines.mean_distance([line / 2], [line], 1e-3) == pytest.approx(1 / 16, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("café", {}, "'é'"),
        (" \n", {}, "nothing to write"),
        ("x" * 2001, {}, "limit"),
        ("x", {"out": "x.pdf"}, r"\.png"),
        ("x", {"out": "no/such/x.png"}, "no folder"),
        ("W", {"size": 3}, "smaller size"),
        ("x", {"speed": float("nan")}, "speed"),
        ("x", {"font": "gothic"}, "print or script"),
        ("x", {"synergies": ["pretrained:letter-S"]}, "none of the synergies"),
        ("x", {"synergies": ["pretrained:blend-three-joint"]}, "trained for this arm"),
        ("x", {"writer": "pretrained:blend"}, "run of the task `steering`"),
        ("x", {"writer": "pretrained:writer", "feedback": False}, "no effect"),
        ("x", {"writer": "pretrained:writer-monolith", "synergies": "pretrained:blend"}, "has no"),
        ("x", {"settings": {"place_gain": 3}}, "place_gain would have no effect"),
        ([[(0, 0), (1, np.inf)]], {}, "Polyline 0"),
        ([[(0, 0), (1,)]], {}, "points"),
    ],
)
def test_bad_input_is_named(text, options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.write(text, **options)


def test_a_polyline_file_may_have_a_byte_order_mark(tmp_path):
    lines = [[[0, 0], [1, 0.5]]]
    (tmp_path / "a.json").write_text(json.dumps(lines, indent=1), "utf-8-sig", newline="\r\n")
    assert read_drawing(tmp_path / "a.json") == lines
