"""Rewrites cases.jsonl with what Jinja2, as transformers sets it up, gives for each source.

To add a case, append a line {"source": "..."} and run this file.
"""

import json
from pathlib import Path

from transformers.utils.chat_template_utils import _compile_jinja_template

here = Path(__file__).parent
variables = (here / "variables.json").read_text(encoding="utf-8")
cases = here / "cases.jsonl"
lines = []
for line in cases.read_bytes().splitlines():
    source = json.loads(line)["source"]
    try:
        result = {"text": _compile_jinja_template(source).render(json.loads(variables))}
    except Exception as error:
        result = {"error": str(error)}
    lines.append(json.dumps({"source": source, **result}, ensure_ascii=False) + "\n")
cases.write_text("".join(lines), encoding="utf-8")
