"""Accuracy on questions about generated charts, asked through a PDF as a user would ask them.

python scripts/measure_figures.py [--charts 10] [--seed 1] [--vision-model NAME]
"""

import random
import re
import time
from collections import defaultdict
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import typer
from matplotlib.figure import Figure
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

import fovea

KINDS = "bar", "line", "pie", "horizontal bar", "unlabelled bar"
CATEGORIES = {
    "city": ["Leeds", "Porto", "Turin", "Ghent", "Malmo", "Graz", "Lyon"],
    "product": ["Chairs", "Lamps", "Desks", "Rugs", "Shelves", "Beds", "Sofas"],
    "team": ["Legal", "Finance", "Design", "Support", "Research", "Marketing"],
}
MEASURES = "Orders", "Complaints", "Visits", "Returns"


class Chart(NamedTuple):
    kind: str
    measure: str
    category: str
    values: dict[str, int]


def invent(kind: str, rng: random.Random) -> Chart:
    category = "year" if kind == "line" else rng.choice(list(CATEGORIES))
    first = rng.randrange(2008, 2020)
    years = [str(first + step) for step in range(5)]
    names = years if kind == "line" else rng.sample(CATEGORIES[category], 5)
    values = [tens + rng.randrange(5) for tens in rng.sample(range(10, 100, 10), 5)]
    return Chart(kind, rng.choice(MEASURES), category, dict(zip(names, values, strict=True)))


def draw(chart: Chart) -> BytesIO:
    figure = Figure(figsize=(6, 4), layout="tight")
    axes, names, values = figure.subplots(), list(chart.values), list(chart.values.values())
    if chart.kind == "pie":
        axes.pie(values, labels=names, autopct=lambda share: f"{share * sum(values) / 100:.0f}")
    elif chart.kind == "line":
        axes.plot(names, values, marker="o")
        for point in chart.values.items():
            axes.annotate(str(point[1]), point, xytext=(4, 4), textcoords="offset points")
    else:
        bars = (axes.barh if chart.kind == "horizontal bar" else axes.bar)(names, values)
        if chart.kind != "unlabelled bar":
            axes.bar_label(bars)
    figure.savefig(png := BytesIO(), dpi=150)
    return png


def write_report(path: Path, charts: list[Chart]) -> None:
    canvas = Canvas(str(path))
    for number, chart in enumerate(charts, 1):
        canvas.drawImage(ImageReader(draw(chart)), 72, 420, 450, 300)
        canvas.drawString(72, 400, f"Figure {number}. {chart.measure} by {chart.category}")
        canvas.showPage()
    canvas.save()


def questions(chart: Chart, rng: random.Random) -> dict[str, tuple[str, str]]:
    """By kind: a question and its answer."""
    values, what = chart.values, chart.measure.lower()
    name = rng.choice(list(values))
    return {
        "most": (f"which {chart.category} has the most {what}?", max(values, key=values.get)),
        "fewest": (f"which {chart.category} has the fewest {what}?", min(values, key=values.get)),
        "value": (f"how many {what} are there for {name}?", str(values[name])),
    }


def is_right(reply: str, gold: str, chart: Chart) -> bool:
    """The first category or value named must be right; if read off an axis, within 5%."""
    if gold in chart.values:
        return re.findall("|".join(chart.values).lower(), reply.lower())[:1] == [gold.lower()]
    numbers = re.findall(r"(?<!Figure )\b\d{1,3}(?:\.\d+)?\b", reply)
    slack = 0.05 * int(gold) if chart.kind == "unlabelled bar" else 0
    return bool(numbers) and abs(float(numbers[0]) - int(gold)) <= slack


def main(charts: int = 10, seed: int = 1, vision_model: str = "auto") -> None:
    rng, marks = random.Random(seed), defaultdict(list)
    invented = [invent(KINDS[number % len(KINDS)], rng) for number in range(charts)]
    with (
        TemporaryDirectory() as folder,
        fovea.Library(folder, vision_model=vision_model) as library,
    ):
        write_report(report := Path(folder, "report.pdf"), invented)
        library.add(report, condense=False)
        started = time.process_time()
        for number, chart in enumerate(invented, 1):
            for kind, (question, gold) in questions(chart, rng).items():
                answer = library.ask(f"In Figure {number}, {question}")
                right = answer.route.kind == "figure" and is_right(answer.text, gold, chart)
                print("right" if right else "wrong", chart.kind, question, gold, repr(answer.text))
                for group in (kind, chart.kind, "all"):
                    marks[group].append(right)
    for group, results in sorted(marks.items()):
        print(f"{group}: {sum(results)} of {len(results)}")
    print(f"{(time.process_time() - started) / len(marks['all']):.0f} CPU-seconds a question")


if __name__ == "__main__":
    typer.run(main)
