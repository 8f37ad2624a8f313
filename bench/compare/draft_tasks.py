"""What the drafts suite asks. A model's answer to the first three repeats parts of the prompt, as a user's would."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Task:
    prompt: str
    schema: dict[str, Any] | None = None


CODE = """\
def summarize_orders(orders, tax_rate):
    totals = {}
    for order in orders:
        if order["status"] == "cancelled":
            continue
        amount = 0
        for item in order["items"]:
            amount += item["price"] * item["quantity"]
        if order.get("coupon"):
            amount -= order["coupon"]["discount"]
        customer = order["customer"]
        totals[customer] = totals.get(customer, 0) + amount * (1 + tax_rate)
    ranked = sorted(totals.items(), key=lambda pair: pair[1], reverse=True)
    for customer, amount in ranked:
        print(f"{customer}: {amount:.2f}")
    return ranked
"""

DOCUMENT = """\
Membership. Anyone who lives, works or studies in the county may join free of charge. Bring proof of your address to \
the front desk. Children under fourteen need the signature of a parent or guardian.

Borrowing. Members may borrow up to twelve items at a time. Books are lent for three weeks, and films and magazines \
for one week. A loan may be renewed twice, unless another member has reserved the item.

Late and lost items. We send a reminder two days before an item is due. After that the fine is twenty cents a day for \
each item, up to a limit of six dollars. An item that is more than sixty days late counts as lost, and the member \
must pay the price of a new copy and a handling fee of five dollars. Members who owe more than fifteen dollars cannot \
borrow until they have paid.

Study rooms. The four rooms on the second floor may be booked for two hours a day, up to a week ahead. A booking \
lapses if nobody has come after fifteen minutes. Drinks with lids are allowed, but food is not.
"""

STAFF = """\
Maria Gonzalez is a senior accountant in the Lisbon office, and her address is maria.gonzalez@example.com. \
The Toronto office has hired Daniel Okafor (daniel.okafor@example.com) as a software engineer. \
Write to priya.raman@example.com to reach Priya Raman, our product manager in Singapore. \
Henrik Lindqvist, a sales director, works from Stockholm and reads henrik.lindqvist@example.com.
"""


def record(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


TEXT = {"type": "string"}
EMPLOYEE = record(full_name=TEXT, job_title=TEXT, office_city=TEXT, email_address=TEXT)

REPEATING = {
    "edit": Task(f"```python\n{CODE}```\nRewrite this function with type hints and a docstring."),
    "quote": Task(f"Copy out, word for word, the rules below on borrowing and on late items.\n\n{DOCUMENT}"),
    "json": Task(
        f"{STAFF}\nList every employee as JSON, with full name, job title, office city and email address.",
        record(employees={"type": "array", "items": EMPLOYEE}),
    ),
}
TASKS = REPEATING | {"prose": Task("Write a short story about a lighthouse keeper who finds a message in a bottle.")}
