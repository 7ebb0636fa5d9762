import io

import pytest

from sparsebook.datasets.tables import read_table


def read(content):
    table = read_table(io.BytesIO(content), ["name", "x"], optional=["z"], text=["name"])
    return {column: values.tolist() for column, values in table.items()}


@pytest.mark.parametrize(
    "content",
    [
        b"name,x\n007,0.5\nb,-2\n",
        b"\xef\xbb\xbfName;X\r\n007;0,5\r\n;\r\n\r\nb;-2\r\n",
        b"x\tnote\tname\n0.5\t\t007\n-2\thello\tb",
        b'My array\n\n"name", "x",,\n"007", 0.5,,\nb, -2e0,,\n',
        b"# name,x\r007,0.5\rb,-2\r",
    ],
)
def test_spreadsheet_forms_read_as_the_clean_file(content):
    assert read(content) == {"name": ["007", "b"], "x": [0.5, -2.0]}


def test_optional_column_is_read_from_a_path(tmp_path):
    (tmp_path / "t.csv").write_text("x,z\n1,2\n")
    assert read_table(tmp_path / "t.csv", ["x"], optional=["y", "z"]).keys() == {"x", "z"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1: expected a header"),
        (b"\na,1\n", "line 2: expected a header"),
        (b"name,x,X\n", "line 1: two columns"),
        (b"name,x\n\na,0,5\n", "line 3: 3 cells"),
        (b"name,x,z\na,1\n", "line 2: the column 'z' is empty"),
        (b"name,x\na,1\nb,nan\n", "line 3: 'nan'"),
        (b"name;x\na;1,5\nb;1.234\n", "line 3: '1.234' has a point"),
        (b"name,x\n\xe9,1\n", "line 2: not UTF-8"),
    ],
)
def test_errors_name_the_line_and_the_cause(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)
