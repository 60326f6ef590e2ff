import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import qrc_core as qrc
from dashboard.cli import app

VALUES = (20 + 5 * np.sin(np.arange(200) / 4) + np.random.default_rng(1).normal(size=200)).round(2)
QUICK = ["--qubits", "5", "--realizations", "2", "--models", "esn-8,linear,persistence"]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "levels.csv"
    dates = pd.date_range("2024-01-01", periods=200)
    pd.DataFrame({"@day": dates, "=1+1": VALUES, "other": VALUES[::-1]}).to_csv(path, index=False)
    return path


def run(*arguments):
    return (
        CliRunner().invoke(app, ["forecast", *map(str, arguments)], catch_exceptions=False).stdout
    )


def test_the_table_and_the_json_hold_the_librarys_numbers(file):
    expected = qrc.forecast(qrc.Reservoir(n_qubits=5), VALUES, range(1, 11), 2, models=["quantum"])
    nrmse = expected.nrmse.sel(horizon=3).median().item()
    arguments = (file, "--column", "2", "--horizon", "3", "--ahead", "2", "--free-run", *QUICK)
    result, text = json.loads(run(*arguments, "--json")), run(*arguments)
    row = next(r for r in result["scores"] if (r["model"], r["horizon"]) == ("quantum", 3))
    assert row["nrmse"] == pytest.approx(nrmse) == result["verdict"]["quantum_nrmse"]
    assert result["future"]["mode"] == "free"
    assert result["future"]["values"][0]["time"].startswith("2024-07-19")
    assert f"=1+1: 200 values, from {VALUES[0]} (2024-01-01)" in text
    assert result["verdict"]["sentence"] in text and "Free run" in text
    assert ["quantum", f"{nrmse:.3f}"] in [line.split()[:2] for line in text.splitlines()]


def test_csv_files_keep_names_as_text_and_replace_nothing(file, tmp_path):
    outputs = {name: tmp_path / f"{name}.csv" for name in ("scores", "predictions", "future")}
    flags = [f"--{name}={path}" for name, path in outputs.items()]
    assert "tuned on the validation block" in run(
        file, "--column", "=1+1", "--tune", *QUICK, *flags
    )
    scores, predictions, future = map(pd.read_csv, outputs.values())
    assert {*scores.series, *predictions.series, *future.series} == {"'=1+1"}
    assert predictions.truth.tolist() == VALUES[141:].tolist()
    assert predictions["'@day"].iloc[-1] == "2024-07-18" and set(future["mode"]) == {"direct"}
    with pytest.raises((ValueError, OSError), match="exists"):
        run(file, *flags)
    with pytest.raises(ValueError, match="other than the series' file"):
        run(file, "--scores", file, "--overwrite")


def test_a_question_names_the_flags_that_answer_it(file):
    with pytest.raises(ValueError, match=r"(?s)2 columns could be the series.*--column=other"):
        run(file)
