"""What people call things, and what contracts, accounts and papers call them.

Unlike embeddings, these need no preparation, and so serve a long file's first question too.
"""

from functools import cache

from fovea.ingest.search.terms import terms

# A line's entries are interchangeable. With ">", those before it lead to those after it only.
_GROUPS = """
    revenue, net sales, turnover, top line
    sales > revenue
    profit, net income, net earnings, bottom line
    operating profit, operating income, income from operations, EBIT
    gross profit, gross margin
    cost of goods sold, cost of sales, cost of revenue, COGS
    capex, capital expenditure, purchases of property plant equipment
    opex, operating expenses
    EPS, earnings per share
    R&D, research development
    SG&A, selling general administrative
    PP&E, fixed assets, property plant equipment
    buyback, buy back, repurchase
    debt, borrowings, indebtedness, notes payable
    inventory, stock on hand
    receivables, debtors
    payables, creditors
    shareholder, stockholder
    share price, stock price
    ticker > trading symbol
    headquarters, head office, principal executive offices, registered office
    auditor, independent registered public accounting firm
    headcount, staff, workforce, employees, personnel
    spend, cost > expense
    worth > value
    CEO, chief executive officer
    CFO, chief financial officer
    COO, chief operating officer
    Q1, first quarter
    Q2, second quarter
    Q3, third quarter
    Q4, fourth quarter
    FY, fiscal year
    paid time off, PTO, vacation, holiday, annual leave
    salary, base pay, wage, remuneration, compensation
    pension, retirement
    severance, separation pay, redundancy
    fire, sack, dismiss > terminate employment
    quit, step down, resign
    hire, appoint
    cancel, exit, get out, walk away, end early > terminate
    expire, last, duration, run out > term, until
    start, begin, take effect > commence, effective date
    renew, extend, roll over
    breach, default, violation
    cure, fix, remedy
    governing law, applicable law, which law > governed, construed, laws
    lawsuit, sue, litigation, legal proceedings
    venue, forum > jurisdiction, courts
    dispute, lawsuit, sue > jurisdiction, venue, courts, arbitration, litigation
    cap, ceiling, maximum, limit > not exceed, maximum, limitation
    minimum, floor > at least, not less than
    penalty, fine > liquidated damages, penalty
    late, overdue, past due
    price, fee, charge
    refund, reimburse, repay
    transfer, assign
    sublet, sublease
    takeover, acquisition, merger, change of control
    non-compete > compete, competitive
    poach, non-solicit > solicit
    secret, confidential, non-disclosure
    IP, intellectual property
    guarantee, warranty
    indemnify, hold harmless
    force majeure, act of God, beyond reasonable control
    audit, inspect, books records
    amend, modify
    consent, approval, permission
    keep, retain, retention
    delete, destroy, erase
    forbid, ban, prohibit
    vendor, supplier, seller
    buyer, purchaser, customer, client
    landlord, lessor
    tenant, lessee
    lawyer, attorney, counsel
    deadline > due, no later than, within
    phone, telephone
    dataset, data set, corpus
    participants, subjects, respondents
    funding, grant, financial support
    who funded, who paid for, who sponsored > funded, supported by, grant, acknowledgments
    limitation, drawback, weakness, shortcoming
    purpose, goal, aim, objective
"""


def synonyms(question: str) -> list[str]:
    """Other names for the things that a question speaks of."""
    return list(dict.fromkeys(name for _, names in _entries(question) for name in names))


def reworded(question: str) -> str:
    """With those other names in place of its own, which would otherwise outweigh them."""
    replaced = {stem for key, _ in _entries(question) for stem in key.split()}
    return " ".join([*_without(replaced, question), *synonyms(question)])


def variants(question: str) -> list[str]:
    """With one other name at a time."""
    entries = _entries(question)
    return [" ".join([*_without({*key.split()}, question), n]) for key, ns in entries for n in ns]


def _without(stems: set[str], question: str) -> list[str]:
    return [word for word in question.split() if stems.isdisjoint(_stems(word))]


def _entries(question: str) -> list[tuple[str, list[str]]]:
    asked = f" {' '.join(_stems(question))} "
    return [(key, names) for key, names in _table() if key in asked]


@cache
def _table() -> list[tuple[str, list[str]]]:
    table = []
    for line in _GROUPS.strip().splitlines():
        own, _, theirs = line.strip().partition(" > ")
        for name in own.split(", "):
            others = [other for other in (theirs or own).split(", ") if other != name]
            table.append((f" {' '.join(_stems(name))} ", others))
    return table


def _stems(text: str) -> list[str]:
    return [term for term in terms(text) if "_" not in term]
