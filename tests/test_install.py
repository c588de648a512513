"""What is installed, and what people are told to install."""

import re
import tomllib
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
SOURCE = [
    path
    for folder in ("app", "ingest", "models")
    for path in (ROOT / folder).rglob("*")
    if path.is_file()
    and not any(part[0] == "." or part == "__pycache__" for part in path.parts[-2:])
]
BY_NAME = re.compile(
    r"""\b(install|uvx|pipx run|uv add)( +-\S+)* +['"]?fovea\b(?![-/])"""
    r"|(?<![\w.])fovea\[[a-z,]+\]"
)


def test_nothing_leads_to_the_strangers_package_on_pypi():
    texts = [ROOT / "README.md", ROOT / ".ci" / "run", *ROOT.glob("docs/*.md"), *SOURCE]
    advice = [
        f"{path.name}: {line}"
        for path in texts
        for line in path.read_text(encoding="utf-8", errors="ignore").splitlines()
        if BY_NAME.search(line) and ".replace(" not in line  # which mends what a release stored
    ]
    assert not advice
    project = PROJECT["project"]
    for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
        assert not [each for each in requirements if re.match(r"fovea\b", each, re.IGNORECASE)]


def test_dev_has_every_other_extra():
    extras = PROJECT["project"]["optional-dependencies"]
    assert set().union(*extras.values()) == set(extras["dev"])


def test_a_wheel_has_every_file_of_the_source():
    patterns = ["*.py", *PROJECT["tool"]["setuptools"]["package-data"]["*"]]
    assert not [path for path in SOURCE if not any(fnmatch(path.name, each) for each in patterns)]
