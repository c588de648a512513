"""Generate contracts and questions about them, as a question set for `fovea train`.

Contracts say nearly the same thing twice, once for each party, and keep figures in tables.
Articles and stories do neither, so a reader that has seen only those confuses the two clauses.
"""

import json
import random
import sys
from itertools import count, islice
from pathlib import Path

from fovea.research.evaluation.datasets import split_of

DOCUMENTS = 9
PARTIES = [
    ("Landlord", "Tenant"),
    ("Buyer", "Seller"),
    ("Licensor", "Licensee"),
    ("Employer", "Contractor"),
    ("Lender", "Borrower"),
    ("Client", "Consultant"),
    ("Publisher", "Author"),
    ("Manufacturer", "Distributor"),
    ("Owner", "Operator"),
]
FIRMS = "Alder Birchall Corvus Dunmore Eastgate Fenwick Greyling Halcyon Isley Juniper".split()  # noqa: SIM905
PLACES = "Leeds Dublin Ontario Singapore Geneva Texas Auckland Scotland Rotterdam Ohio".split()  # noqa: SIM905
THINGS = "equipment records software premises signage vehicles manuals samples data".split()  # noqa: SIM905
MONTHS = "January March April June July September October December".split()  # noqa: SIM905

# A clause, then questions that its {value} answers. Questions after "!" want the whole clause.
CLAUSES = """
time|The {a} may end this contract at will by giving {value} of notice in writing.|How much notice must the {a} give to end the contract?|What notice period applies to the {a}?|How early must the {a} say that it wants to end it?|!Can the {a} end the contract early?
time|The {a} may terminate for cause if the {b} has not cured a default within {value}.|When can the {a} terminate for cause?|How long does the {b} have to cure a default?|!What happens if the {b} does not cure a default?
time|The {a} shall pay every invoice of the {b} within {value} of its date.|When must the {a} pay an invoice?|What are the payment terms for the {a}?|How long does the {a} have to pay?
money|The liability of the {a} shall not exceed {value} in total.|What is the limit on the liability of the {a}?|What is the {a}'s liability cap?|What is the most that the {a} can be liable for?|!Is the {a}'s liability limited?
money|The {a} must hold insurance with cover of no less than {value}.|How much insurance must the {a} hold?|What is the minimum cover for the {a}?|!Does the {a} need insurance?
rate|Sums that the {a} pays late bear interest at {value} a year.|What interest does the {a} owe when it pays late?|What is the late interest rate for the {a}?|!What happens if the {a} pays late?
place|Notices to the {a} must be sent to its office in {value}.|Where do notices to the {a} go?|Where is the {a}'s office?
time|The {a} shall keep the {thing} for {value} after this contract expires.|How long must the {a} keep the {thing}?|What is the retention period for the {a}?
time|On {value} of warning, the {a} may inspect the {thing} of the {b}.|How much warning must the {a} give before an inspection?|!May the {a} inspect the {thing}?
money|If the {a} withdraws before completion, it shall pay the {b} a fee of {value}.|What fee does the {a} pay if it withdraws?|What does withdrawing cost the {a}?|!What happens if the {a} withdraws?
date|The {a} shall hand over the {thing} no later than {value}.|By when must the {a} hand over the {thing}?|What is the {a}'s deadline for the handover?
rate|The {a} receives {value} of the net revenue.|What share of revenue does the {a} receive?|How much of the revenue goes to the {a}?
time|The {a} shall not hire any employee of the {b} for {value}.|For how long may the {a} not hire the other's employees?|!May the {a} hire an employee of the {b}?
time|The {a} must report a security incident to the {b} within {value}.|How soon must the {a} report an incident?|What is the reporting deadline for the {a}?
money|The {a} shall lodge a deposit of {value} on signature.|What deposit must the {a} lodge?|How large is the {a}'s deposit?
time|A claim by the {a} lapses unless it is brought within {value}.|How long does the {a} have to bring a claim?|When does a claim by the {a} lapse?
party|The {thing} belong to {value}, although the {b} chooses and uses them.|Who owns the {thing}?|Whose property are the {thing}?
party|The cost of repairing the {thing} falls on {value}, even where the {b} orders the work.|Who pays for repairs to the {thing}?|Who bears the cost of repairing the {thing}?
party|Unless the {b} objects, {value} shall obtain the permits for the {thing}.|Who obtains the permits for the {thing}?|Which party is responsible for permits for the {thing}?
party|Any loss of the {thing} shall be made good to the {b} by {value}.|Who must make good a loss of the {thing}?|Who is liable if the {thing} are lost?
"""  # noqa: E501


def value(kind, party, rng):
    days = rng.choice([5, 7, 10, 14, 20, 21, 28, 30, 45, 60, 90, 120, 150, 180])
    return {
        "time": rng.choice([f"{days} days", f"{days} days", f"{rng.randint(2, 36)} months"]),
        "money": f"{rng.choice('$£€')}{rng.randint(2, 400) * rng.choice([50, 500, 25_000]):,}",
        "rate": f"{rng.randint(2, 60) / 2:g}%",
        "place": rng.choice(PLACES),
        "date": f"{rng.randint(1, 28)} {rng.choice(MONTHS)} {rng.randint(2021, 2032)}",
        "party": f"the {party}",
    }[kind]


class Contract:
    def __init__(self, parties, rng):
        self.text, self.questions, self.unanswerable, self._rng = "", [], [], rng
        self._opening(parties)
        templates = rng.sample(CLAUSES.strip().splitlines(), k=20)
        for section, template in enumerate(templates[:17], start=1):
            self._section(section, template.split("|"), rng.sample(parties, 2))
        for template in templates[17:]:
            fill = {"a": parties[0], "b": parties[1], "thing": rng.choice(THINGS)}
            self.unanswerable += [q.lstrip("!").format(**fill) for q in template.split("|")[2:]]
        self._table()

    def _add(self, before, sentence, after, asked):
        """Write a sentence, and note questions with their answers, which lie in it."""
        start = len(self.text) + len(before)
        self.text += before + sentence + after
        for question, answer in asked:
            place = start + sentence.index(answer)
            self.questions.append((question, answer, place))

    def _opening(self, parties):
        firms = [
            f"{name} {self._rng.choice(['Ltd', 'LLC'])}" for name in self._rng.sample(FIRMS, 2)
        ]
        both = f"{firms[0]} (the {parties[0]}) and {firms[1]} (the {parties[1]})"
        asked = [(f"Who is the {party}?", firm) for party, firm in zip(parties, firms, strict=True)]
        asked += [("Who are the parties?", both), ("Who is this contract between?", both)]
        self._add(
            "Contract\n\n", f"This contract is made between the parties {both}.", "\n\n", asked
        )

    def _section(self, section, template, parties):
        kind, clause, *questions = template
        things = self._rng.sample(THINGS, 2)
        things = things if kind == "party" else things[:1] * 2
        for number, (a, b) in enumerate([parties, parties[::-1]]):
            fill = {"a": a, "b": b, "thing": things[number], "value": value(kind, a, self._rng)}
            sentence = clause.format(**fill)
            asked = [
                (each.lstrip("!").format(**fill), sentence if each[0] == "!" else fill["value"])
                for each in questions
            ]
            # People do not always capitalise a defined term.
            asked += [(each.replace(a, a.lower()), answer) for each, answer in asked]
            self._add(f"{section}.{number + 1} ", sentence, "\n\n", asked)

    def _table(self):
        rng, gap = self._rng, self._rng.choice([" | ", " ", " "])
        self.text += "Schedule 1\n\n" + gap.join(["Code", "Item", "Price", "Lead time"]) + "\n"
        prefix = rng.choice(["AB", "KT", "MZ", "R"])
        for thing, number in zip(THINGS, rng.sample(range(100, 990), 7), strict=False):
            code, price, lead = (
                f"{prefix}-{number}",
                value("money", "", rng),
                value("time", "", rng),
            )
            asked = [
                (f"What is the price of {code}?", price),
                (f"How much does the {code} cost?", price),
                (f"What is the lead time for {code}?", lead),
                (f"What is the code for {thing}?", code),
            ]
            self._add("", gap.join([code, thing.capitalize(), price, lead]), "\n", asked)


def write(folder, every):
    rng, rows = random.Random(0), {"questions": [], "unanswerable": []}
    names = (name for n in count() if split_of(name := f"contract-{n}.txt") == "train")
    (folder / "docs").mkdir(parents=True, exist_ok=True)
    for name, parties in zip(islice(names, DOCUMENTS), PARTIES, strict=True):
        contract = Contract(parties, rng)
        (folder / "docs" / name).write_text(contract.text, encoding="utf-8")
        for question, answer, start in contract.questions[::every]:
            span = {"evidence_start": start, "evidence_end": start + len(answer)}
            row = {"document": name, "question": question, "answers": [answer]}
            rows["questions"].append(row | span)
        for question in contract.unanswerable:
            rows["unanswerable"].append({"document": name, "question": question, "answers": []})
    for kind, found in rows.items():
        lines = (json.dumps({"id": f"{kind}-{n}"} | row) + "\n" for n, row in enumerate(found))
        (folder / f"{kind}.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit("Usage: python scripts/write_contracts.py FOLDER [N, to keep every Nth question]")
    write(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1)
