import pytest
import typer

import causalfair as cf
from causalfair.cli import options
from causalfair.cli.inputs import Source, reads_data
from causalfair.errors import DataError

ROLES = ("target", "favorable", "reference", "confounders", "graph")


def source_of(*arguments, roles=ROLES):
    """What a command receives from these arguments."""
    app, received = typer.Typer(), []

    @app.command()
    @reads_data(*roles, required=["protected"])
    def command(source: Source, seed: options.Seed = 0) -> None:
        received.append(source)

    app([str(argument) for argument in arguments], standalone_mode=False)
    return received[0]


@pytest.fixture
def people(tmp_path):
    path = tmp_path / "people.csv"
    path.write_text(
        "Report\nSEX;Age;pay;Hired\nMale;30;1.234;Yes\nmale;41;-1;no\nMale;52;980;Yes\nF;28;7;yes\n"
    )
    return path


def test_a_file_is_read_with_its_options_and_the_roles_are_its_columns(people, capsys):
    source = source_of(
        people,
        *["--protected", "sex", "--target", "hired", "--favorable", "yes", "--reference", "male"],
        *["--confounders", "age", "--decimal", ",", "--missing", "-1", "--type", "age=count"],
    )
    assert (source.protected, source.target, source.confounders) == (["SEX"], "Hired", ["Age"])
    assert (source.favorable, source.reference, source.types) == ("Yes", "Male", {"Age": "count"})
    assert source.data["pay"].dropna().tolist() == [1234, 980, 7]
    assert "merged 'male' into 'Male'" in capsys.readouterr().err
    with pytest.raises(DataError, match="is an input"):
        source.guard(people)


def test_no_confounders_is_a_statement(people):
    assert source_of(people, "--protected", "sex", "--drop", "pay").confounders is None
    assert source_of(people, "--protected", "sex", "--drop", "pay", "--confounders", "").confounders == []


def test_an_example_brings_its_roles_as_far_as_they_apply():
    german = cf.datasets.describe("german")
    plain = source_of("german")
    assert (plain.protected, plain.target, plain.favorable) == (["sex"], "credit_risk", "good")
    assert (plain.graph, plain.confounders) == (german.graph, None)
    assert source_of("german", "--drop", "job,savings").graph == german.graph.without(["job", "savings"])
    assert source_of("german", "--confounders", "age").graph is None
    other_target = source_of("german", "--target", "telephone")
    assert (other_target.graph, other_target.favorable) == (None, None)
    without_graph = source_of("german", "--protected", "age", roles=["confounders"])
    assert without_graph.confounders == ["foreign_worker", "sex"]


def test_bad_arguments(people):
    for arguments, message in [
        (["germen"], "Did you mean 'german'"),
        (["absent.csv"], "no file.*Check the path"),
        (["german", "--separator", ";"], "is for files"),
        (["german", "--type", "age"], "COL=KIND"),
        (["german", "--protected", "sexx"], r"\(--protected\). Did you mean 'sex'"),
        ([people, "--decimal", ","], "--protected is needed.*'SEX'"),
    ]:
        with pytest.raises(DataError, match=message):
            source_of(*arguments)


def test_the_datasets_command(cli, tmp_path):
    status, listing, _ = cli("datasets")
    assert status == 0
    assert all(name in listing for name in cf.datasets.NAMES)
    assert "0 is favourable" in cli("datasets", "compas")[1]
    assert cli("datasets", "german", "--out", tmp_path / "german.xlsx")[0] == 0
    assert cf.read_table(tmp_path / "german.xlsx").data.equals(cf.datasets.load("german").data)
    assert cli("datasets", "germen")[0] == 2
