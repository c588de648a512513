"""From an answer in words to a value of its column's type. What reads two ways has no value."""

from fovea.review.values.types import TEXT, ColumnType, Context, Value


def read_value(text: str, type: ColumnType, context: Context) -> Value | None:
    # Late, because the libraries for dates and amounts take half a second to import.
    from fovea.review.values import amounts, dates, words

    if type == TEXT:
        return Value(text, text) if text else None
    if type.choices:
        return words.choice(text, type.choices)
    return {
        "date": dates.date,
        "number": amounts.number,
        "money": amounts.money,
        "duration": amounts.duration,
        "yes/no": words.yes_or_no,
        "list": words.items,
    }[type.name](text, context)
